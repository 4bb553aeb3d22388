hooks:
  - on: skill_end
    name: follow-up
    push_when: "{{ is_error }}"
    message: The tool {{ tool }} failed. Find out why.
