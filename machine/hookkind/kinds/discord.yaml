# A Discord application's interactions, and its webhook events. Only the latter have an `event`.
api: 1
deadline: 3s

verify:
  ed25519:
    encoding: hex
    signatures: "[headers['x-signature-ed25519']]"
    timestamp: headers['x-signature-timestamp']
    signed: ["headers['x-signature-timestamp']", body]

decode: [{ json: body }]

handshakes:
  - { if: payload.type == 0, status: 204 }
  - { if: payload.type == 1 && !has(payload.event), answer: "{'type': 1}" }

key: >-
  has(payload.event) ? 'webhook_event.' + payload.event.type :
  payload.type == 2 ? 'application_command.' + payload.data.name :
  payload.type == 3 ? 'message_component' : 'interaction.' + string(payload.type)
id: payload.?id
onBehalfOf: payload.?member.?user.?id.or(payload.?user.?id).or(payload.?event.?data.?user.?id)

credentials: [token]

text: { limit: 2000 }
followUpHosts: [https://discord.com]
envelopes:
  - { if: has(payload.event), status: 204 }
  - { if: payload.type == 4, answer: "{'type': 8, 'data': {'choices': []}}" } # An autocomplete takes no message.
  # Flag 64 shows the message only to the person who acted, and the empty list lets it mention nobody.
  - answer: "{'type': 4, 'data': {'content': text, 'flags': 64, 'allowed_mentions': {'parse': []}}}"
    followUp:
      url: "'https://discord.com/api/v10/webhooks/' + payload.application_id + '/' + payload.token"
      json: "{'content': text, 'flags': 64, 'allowed_mentions': {'parse': []}}"

send:
  renew: [id]
  headers:
    X-Signature-Timestamp: timestamp
    X-Signature-Ed25519: signature

# An object lists all its fields, since `jr2 check` calls any other a misspelling.
definitions:
  string: &str { type: [string, "null"] }
  integer: &int { type: [integer, "null"] }
  boolean: &bool { type: [boolean, "null"] }
  open: &open { type: &object [object, "null"] }
  anything: &any {}

  user: &user
    type: *object
    properties: {
      id: *str, username: *str, global_name: *str, discriminator: *str, avatar: *str, banner: *str, locale: *str,
      flags: *int, public_flags: *int, accent_color: *int, bot: *bool, system: *bool, avatar_decoration: *any,
      avatar_decoration_data: *any, clan: *any, primary_guild: *any, collectibles: *any, display_name: *any,
      display_name_styles: *any,
    }
  member: &member
    type: *object
    properties: {
      user: *user, nick: *str, avatar: *str, banner: *str, permissions: *str, joined_at: *str, premium_since: *str,
      communication_disabled_until: *str, unusual_dm_activity_until: *str, flags: *int, deaf: *bool, mute: *bool,
      pending: *bool, is_pending: *bool, avatar_decoration_data: *any, collectibles: *any,
      roles: { type: array, items: *str },
    }
  channel: &channel
    type: *object
    additionalProperties: true
    properties: { id: *str, name: *str, guild_id: *str, parent_id: *str, type: *int }
  message: &message
    type: *object
    additionalProperties: true
    properties: {
      id: *str, channel_id: *str, content: *str, timestamp: *str, author: *user,
      components: { type: array, items: *open }, embeds: { type: array, items: *open },
    }
  # Options nest three deep: a group, a subcommand, and its values.
  leaf: &leaf
    type: *object
    properties: &leafFields { name: *str, type: *int, value: *any, focused: *bool }
  subcommand: &subcommand
    type: *object
    properties: { <<: *leafFields, options: { type: array, items: *leaf } }
  option: &option
    type: *object
    properties: { <<: *leafFields, options: { type: array, items: *subcommand } }
  command: &command
    type: *object
    properties: {
      id: *str, name: *str, guild_id: *str, target_id: *str, type: *int, resolved: *open,
      options: { type: array, items: *option },
    }
  component: &component
    type: *object
    properties: {
      custom_id: *str, component_type: *int, id: *any, resolved: *open, values: { type: array, items: *str },
    }
  event: &event
    type: *object
    properties: { type: *str, timestamp: *str, data: *open }
  common: &common {
    id: *str, application_id: *str, guild_id: *str, channel_id: *str, locale: *str, guild_locale: *str, type: *int,
    version: *int, context: *int, attachment_size_limit: *int, user: *user, member: *member, channel: *channel,
    message: *message, guild: *open, authorizing_integration_owners: *open, app_permissions: *any,
    entitlement_sku_ids: *any, entitlements: { type: array, items: *open },
  }

events:
  application_command:
    actions: any
    payload:
      type: object
      properties: { <<: *common, data: *command }
  message_component:
    payload:
      type: object
      properties: { <<: *common, data: *component }
  webhook_event:
    actions: [APPLICATION_AUTHORIZED, APPLICATION_DEAUTHORIZED, ENTITLEMENT_CREATE, ENTITLEMENT_DELETE,
      ENTITLEMENT_UPDATE, GAME_DIRECT_MESSAGE_CREATE, GAME_DIRECT_MESSAGE_DELETE, GAME_DIRECT_MESSAGE_UPDATE,
      LOBBY_MESSAGE_CREATE, LOBBY_MESSAGE_DELETE, LOBBY_MESSAGE_UPDATE, QUEST_USER_ENROLLMENT]
    payload:
      type: object
      properties: { application_id: *str, type: *int, version: *int, event: *event }
