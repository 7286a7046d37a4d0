version: 1
revisions:
  - "2026-07-28"
serverInfo:
  name: mcp-sparring
  version: "1"
capabilities:
  tools:
    listChanged: true
  logging: {}
tools:
  - name: weather
    description: The weather in a city.
    inputSchema:
      type: object
      properties: {}
  - name: time
    inputSchema:
      type: object
      properties: {}
page_size: 1
paging:
  cursors:
    - tools.1
ttlMs: 0
cacheScope: private
rules:
  - when:
      method: tools/call
      params:
        arguments:
          city: Oslo
        name: weather
    do:
      - result:
          resultType: complete
          content:
            - type: text
              text: Sunny
          "_meta":
            io.modelcontextprotocol/serverInfo:
              name: mcp-sparring
              version: "1"
