# The usual keywords of the JSON Schemas that users write. "*" admits the others.
jsonSchema: bool or keywords
keywords:
  "*": any -- Another keyword of JSON Schema 2020-12.
  type: some jsonType -- The value's type, or types.
  description: text -- What the value means.
  properties: map jsonSchema -- An object's fields. Expressions may read only these.
  required: list text -- The fields that must be there.
  additionalProperties: jsonSchema -- The schema of any other field.
  items: jsonSchema -- The schema of a list's items.
  enum: list any -- The only values.
  default: any -- What is filled in when the field is left out.
  format: text -- A form that a string must have, such as date-time or email.
  pattern: text -- A regular expression that a string must match.
  minimum: any -- The smallest number.
  maximum: any -- The largest number.
  minLength: int -- The fewest characters.
  maxLength: int -- The most characters.
jsonType: enum object array string integer number boolean null
