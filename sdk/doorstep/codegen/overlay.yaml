overlay: 1.0.0
info:
  title: Go's view of the API
  version: "1"
actions:
  - description: The webhook package is for receivers, and Error stands for every refusal.
    target: $.webhooks
    remove: true
  - target: $.paths.*.*.responses['400','401','403','404','409','413','422','429','500','503']
    remove: true
  - target: $.components.responses
    remove: true
  - description: In a change, an empty value differs from none.
    target: $.components.schemas['AppChange','EndpointChange','OrgChange','Rotation','NewEvent'].properties['name','description','paused','overlap_seconds','inline','retry']
    update:
      x-go-type-skip-optional-pointer: false
  - target: $.components.schemas['EndpointChange','OrgChange','RetrySchedule'].properties['event_types','headers','metadata','admin_emails','delays_seconds']
    update:
      x-omitempty: false
      x-omitzero: true
  - description: A line goes as it was written, so that the server can say what is wrong with it.
    target: $.components.schemas.Import.properties.lines
    update:
      x-go-type: "[]json.RawMessage"
  - description: What can be null is a pointer.
    target: $.components.schemas.*.properties[?(@.type[1] == 'null')]
    update:
      x-go-type-skip-optional-pointer: false
  - target: $.components.schemas.Org.properties.usage
    update:
      x-go-type-skip-optional-pointer: false
  - target: $.components.schemas['Format','FormatSpec'].properties.signature
    update:
      x-go-type-skip-optional-pointer: false
  - description: A parameter that can be repeated has a field for one value, and this one for several.
    target: $.paths.*.get.parameters[?(@.in == 'query' && @.name == 'type')]
    update:
      x-go-name: Types
  - target: $.paths.*.get.parameters[?(@.in == 'query' && @.name == 'status')]
    update:
      x-go-name: Statuses
  - target: $.paths.*.get.parameters[?(@.in == 'query' && @.name == 'tag')]
    update:
      x-go-name: Tags
  - description: A ceiling can be left alone, set, or returned to the default.
    target: $.components.schemas.LimitsChange.properties.*
    update:
      type: integer
      x-go-type: Limit
      x-go-type-skip-optional-pointer: true
  - description: In a change, null removes a value, so what is not given must be left out.
    target: $.components.schemas['EndpointChange','OrgChange','PreviewRequest'].properties['format','filter','transform']
    update:
      type: string
      x-go-type: Nullable[string]
      x-go-type-skip-optional-pointer: true
  - target: $.components.schemas['NewEndpoint','NewOrg','ImportLine'].properties['format','filter','transform']
    update:
      type: string
      x-go-type-skip-optional-pointer: true
  - target: $.components.schemas['EndpointChange','NewEndpoint','ImportLine'].properties.ordered
    update:
      type: boolean
  - target: $.components.schemas['NewEndpoint','ImportLine'].properties.per_minute
    update:
      type: integer
  - target: $.components.schemas.EndpointChange.properties.per_minute
    update:
      type: integer
      x-go-type: Limit
      x-go-type-skip-optional-pointer: true
  - description: An object that can be null is a pointer, and in a change a Nullable.
    target: $.components.schemas.*.properties['oauth2','tls'].oneOf
    remove: true
  - target: $.components.schemas.*.properties.oauth2
    update:
      x-go-name: OAuth2
  - target: $.components.schemas['Endpoint','NewEndpoint','ImportLine'].properties.oauth2
    update:
      x-go-type: '*OAuth2'
  - target: $.components.schemas['NewEndpoint','ImportLine'].properties.tls
    update:
      x-go-type: '*TLS'
  - target: $.components.schemas['Endpoint'].properties.tls
    update:
      x-go-type: '*TLSSummary'
  - target: $.components.schemas['EndpointChange'].properties.oauth2
    update:
      x-go-type: Nullable[OAuth2]
  - target: $.components.schemas['EndpointChange'].properties.tls
    update:
      x-go-type: Nullable[TLS]
  - target: $.components.schemas.TLSSummary.properties.ca
    update:
      x-go-name: CA
  - target: $.components.schemas.TLS.properties.ca
    update:
      x-go-name: CA
  - target: $.components.schemas.TLSSummary.properties.certificate
    update:
      x-go-type-skip-optional-pointer: false
