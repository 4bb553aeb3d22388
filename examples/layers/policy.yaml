permissions:
  tool: [hooks_add]
max_hook_driven_turns: 5
hooks:
  - on: turn_start
    name: house-rules
    message: You are {{ agent_name }}. Never delete a ticket.
    wake: false
