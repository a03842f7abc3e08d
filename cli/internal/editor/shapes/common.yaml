# The files in this folder describe every key that jr2 reads. Each entry is a shape: a mapping of
# keys, or another name for a type. A key is written `key: type -- description`, with ! after a
# required one. A type is text, int, bool, any, cel, duration, a shape's name, `enum a b`, `list T`,
# `map T`, `some T` (one or a list), or `T or U`.

oauth2:
  tokenUrl!: text -- Where the token comes from. It is https, or http on loopback.
  clientId!: text -- The client's id.
  clientSecret!: text -- The name of the secret that holds the client's secret.
  scopes: list text -- The scopes to ask for.
  audience: text -- The audience to ask for.
  resource: text -- The resource to ask for.
  clientAuth: enum header body -- Where the token request carries the client's id and secret.
