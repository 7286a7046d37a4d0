version: 1
tools:
  - name: t
    inputSchema:
      type: object
rules:
  - when:
      method: tools/call
      params:
        arguments:
          a: 1
        name: t
    do:
      - result:
          content:
            - type: text
              text: heard
