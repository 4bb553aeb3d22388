cron:
  - name: morning-digest
    schedule: 0 7 * * 1-5
    message: Summarize the open tickets.
    agent: reader
