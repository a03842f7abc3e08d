# A Slack app's slash commands, clicks and events.
api: 1
deadline: 3s

verify:
  mac:
    algorithm: sha256
    encoding: hex
    signatures: "[headers['x-slack-signature']].filter(s, s.startsWith('v0=')).map(s, s.substring(3))"
    timestamp: headers['x-slack-request-timestamp']
    signed: ["'v0:' + headers['x-slack-request-timestamp'] + ':'", body]

# Slack tests the address's certificate, and may not sign the test.
probe: form[?'ssl_check'].orValue('') == '1' && form.all(name, name in ['ssl_check', 'token'])

# The signature does not cover Content-Type, so the signed bytes alone say how they are read.
decode:
  - { if: "head.trim().startsWith('{')", json: body }
  - { if: "'payload' in form", json: form.payload }
  - { object: form }

handshakes:
  - if: payload.?type.orValue(null) == 'url_verification'
    answer: "{'challenge': payload.?challenge}"
  - if: has(payload.ssl_check) && !has(payload.command)

key: >-
  payload.?type.orValue(null) == 'event_callback' ? payload.?event.?type.optMap(name, 'event_callback.' + name) :
  payload.?type.orValue(null) == 'block_actions' ? payload.?actions[?0].?action_id.optMap(name, 'block_actions.' + name) :
  payload.?command.optMap(name, 'slash_command.' + name)
id: payload.?event_id.or(payload.?trigger_id)
# An event's user is an id, an object, or absent.
onBehalfOf: >-
  [payload.?event.?user.?id.orValue(null), payload.?event.?user.orValue(null), payload.?user.?id.orValue(null),
  payload.?user_id.orValue(null)].filter(id, type(id) == string).first()

credentials: [token, response_url, response_urls, "**.bot_access_token", "**.interactor.secret"]

text:
  limit: 4000
  escape: { "&": "&amp;", "<": "&lt;", ">": "&gt;" }
followUpHosts: [https://hooks.slack.com]
envelopes:
  - if: has(payload.command)
    answer: "{'response_type': 'ephemeral', 'text': text}"
    followUp: &followUp
      url: payload.?response_url
      json: "{'response_type': 'ephemeral', 'replace_original': false, 'text': text}"
  - if: payload.?type.orValue(null) == 'block_actions'
    followUp: *followUp
  # Slack would take a body for an instruction about the modal or the shortcut.
  - if: "!(payload.?type.orValue(null) in ['event_callback', 'app_rate_limited'])"

send:
  renew: [event_id, trigger_id]
  headers:
    X-Slack-Request-Timestamp: timestamp
    X-Slack-Signature: "'v0=' + signature"

# An object lists all its fields, since `jr2 check` calls any other a misspelling.
definitions:
  string: &str { type: [string, "null"] }
  integer: &int { type: [integer, "null"] }
  boolean: &bool { type: [boolean, "null"] }
  open: &open { type: &object [object, "null"] }
  anything: &any {}

  user: &user
    type: *object
    properties: { id: *str, name: *str, username: *str, team_id: *str }
  team: &team
    type: *object
    properties: { id: *str, name: *str, domain: *str, enterprise_id: *str, enterprise_name: *str }
  text: &text
    type: *object
    properties: { type: *str, text: *str, emoji: *bool, verbatim: *bool }
  option: &option
    type: *object
    properties: { value: *str, url: *str, text: *text, description: *text }
  action: &action
    type: *object
    properties: {
      type: *str, action_id: *str, block_id: *str, action_ts: *str, value: *str, style: *str, url: *str,
      selected_user: *str, selected_channel: *str, selected_conversation: *str, selected_date: *str,
      selected_time: *str, initial_user: *str, initial_channel: *str, initial_conversation: *str, initial_date: *str,
      initial_time: *str, selected_date_time: *int, text: *text, placeholder: *text, selected_option: *option,
      initial_option: *option, confirm: *any, rich_text_value: *any, initial_options: *any,
      selected_options: { type: array, items: *option }, selected_users: { type: array, items: *str },
      selected_channels: { type: array, items: *str }, selected_conversations: { type: array, items: *str },
    }
  container: &container
    type: *object
    properties: {
      type: *str, message_ts: *str, thread_ts: *str, channel_id: *str, view_id: *str, app_unfurl_url: *str, text: *str,
      is_ephemeral: *bool, is_app_unfurl: *bool, attachment_id: *any,
    }
  # Each subtype of message adds fields of its own.
  message: &message
    type: *object
    additionalProperties: true
    properties: {
      type: *str, subtype: *str, text: *str, ts: *str, thread_ts: *str, user: *str, bot_id: *str, app_id: *str,
      team: *str, metadata: *open, blocks: { type: array, items: *open },
    }
  view: &view
    type: *object
    additionalProperties: true
    properties: {
      id: *str, type: *str, callback_id: *str, private_metadata: *str, external_id: *str, hash: *str, state: *open,
    }
  messageEvent: &messageEvent
    type: *object
    properties: {
      type: *str, subtype: *str, text: *str, ts: *str, thread_ts: *str, event_ts: *str, deleted_ts: *str, user: *str,
      username: *str, parent_user_id: *str, bot_id: *str, app_id: *str, team: *str, user_team: *str, source_team: *str,
      channel: *str, channel_type: *str, client_msg_id: *str, inviter: *str, topic: *str, purpose: *str, name: *str,
      old_name: *str, hidden: *bool, upload: *bool, display_as_bot: *bool, is_thread_broadcast: *bool, is_locked: *bool,
      is_starred: *bool, no_notifications: *bool, edited: *open, metadata: *open, bot_profile: *open,
      user_profile: *open, icons: *open, assistant_thread: *open, message: *message, previous_message: *message,
      root: *message, x_files: *any, permalink: *any, pinned_to: *any, reactions: *any,
      blocks: { type: array, items: *open }, attachments: { type: array, items: *open },
      files: { type: array, items: *open },
    }
  item: &item
    type: *object
    properties: { type: *str, channel: *str, channel_type: *str, ts: *str, file: *str, file_comment: *str }
  reactionEvent: &reactionEvent
    type: *object
    properties: { type: *str, user: *str, reaction: *str, item_user: *str, event_ts: *str, item: *item }
  memberEvent: &memberEvent
    type: *object
    properties: {
      type: *str, user: *str, channel: *str, channel_type: *str, team: *str, enterprise: *str, inviter: *str,
      event_ts: *str,
    }
  callback: &callback {
    type: *str, team_id: *str, enterprise_id: *str, api_app_id: *str, event_id: *str, event_context: *str,
    context_team_id: *str, context_enterprise_id: *str, event_time: *int, is_ext_shared_channel: *bool,
    authorizations: { type: array, items: *open }, authed_users: { type: array, items: *str },
    authed_teams: { type: array, items: *str },
  }

events:
  slash_command:
    actions: { startsWith: / }
    payload:
      type: object
      properties: {
        command: *str, text: *str, user_id: *str, user_name: *str, channel_id: *str, channel_name: *str, team_id: *str,
        team_domain: *str, enterprise_id: *str, enterprise_name: *str, is_enterprise_install: *str, api_app_id: *str,
        trigger_id: *str,
      }
  block_actions:
    actions: any
    payload:
      type: object
      properties: {
        type: *str, api_app_id: *str, trigger_id: *str, hash: *str, is_enterprise_install: *bool, user: *user,
        team: *team, enterprise: *team, channel: *team, container: *container, message: *message, view: *view,
        state: *open, app_unfurl: *open, function_data: *open, interactivity: *open,
        actions: { type: array, items: *action },
      }
  event_callback.message:
    payload: &onMessage
      type: object
      properties: { <<: *callback, event: *messageEvent }
  event_callback.app_mention: { payload: *onMessage }
  event_callback.reaction_added:
    payload: &onReaction
      type: object
      properties: { <<: *callback, event: *reactionEvent }
  event_callback.reaction_removed: { payload: *onReaction }
  event_callback.member_joined_channel:
    payload: &onMember
      type: object
      properties: { <<: *callback, event: *memberEvent }
  event_callback.member_left_channel: { payload: *onMember }
  event_callback:
    actions: [agent_session_stopped, agent_session_title_changed, app_context_changed, app_deleted, app_home_opened,
      app_installed, app_requested, app_uninstalled, app_uninstalled_team, assistant_thread_context_changed,
      assistant_thread_started, call_rejected, channel_archive, channel_created, channel_deleted,
      channel_history_changed, channel_id_changed, channel_left, channel_rename, channel_shared, channel_unarchive,
      channel_unshared, commands_changed, dnd_updated, dnd_updated_user, email_domain_changed, emoji_changed,
      entity_details_requested, file_change, file_created, file_deleted, file_public, file_shared, file_unshared,
      function_executed, grid_migration_finished, grid_migration_started, group_archive, group_close, group_deleted,
      group_history_changed, group_left, group_open, group_rename, group_unarchive, im_close, im_created,
      im_history_changed, im_open, invite_requested, link_shared, message_metadata_deleted, message_metadata_posted,
      message_metadata_updated, pin_added, pin_removed, shared_channel_invite_accepted, shared_channel_invite_approved,
      shared_channel_invite_declined, shared_channel_invite_received, shared_channel_invite_requested, star_added,
      star_removed, subteam_created, subteam_members_changed, subteam_self_added, subteam_self_removed, subteam_updated,
      team_access_granted, team_access_revoked, team_domain_change, team_join, team_rename, tokens_revoked, user_change,
      user_connection, user_huddle_changed, user_profile_changed, user_status_changed, workflow_step_execute]
    payload:
      type: object
      properties: { <<: *callback, event: *open }
