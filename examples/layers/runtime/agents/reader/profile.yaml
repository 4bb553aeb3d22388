allowed_mcp: [tickets]
tool_deny: [close_ticket, hooks_add]
