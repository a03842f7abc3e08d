# The webhooks of a Sentry integration.
api: 1
deadline: 1s

# Sentry's timestamp is outside the signature, so it proves nothing.
verify:
  mac:
    algorithm: sha256
    encoding: hex
    signatures: "[headers['sentry-hook-signature']]"
    signed: [body]

decode: [{ json: body }]

key: "headers['sentry-hook-resource'] + (type(payload.?action.orValue(null)) == string ? '.' + payload.action : '')"
id: headers[?'request-id']
onBehalfOf: "payload.?actor.?type.orValue(null) == 'user' ? payload.actor.?id : optional.none()"

credentials: [data.installation.code]

send:
  headers:
    Request-ID: id
    Sentry-Hook-Resource: event
    Sentry-Hook-Timestamp: timestamp
    Sentry-Hook-Signature: signature

# An id is a number in some payloads and a string in others. What an issue or an error holds depends on its platform.
definitions:
  string: &str { type: [string, "null"] }
  integer: &int { type: [integer, "null"] }
  boolean: &bool { type: [boolean, "null"] }
  open: &open { type: &object [object, "null"] }
  anything: &any {}

  actor: &actor
    type: *object
    properties: { id: *any, type: *str, name: *str }
  installation: &installation
    type: *object
    properties: { uuid: *str, status: *str, app: *open, organization: *open }
  project: &project
    type: *object
    properties: { id: *any, name: *str, slug: *str, platform: *str }
  issue: &issue
    type: *object
    properties: {
      id: *any, count: *any, annotations: *any, seerFixabilityScore: *any, seerAutofixLastTriggered: *any,
      seerExplorerAutofixLastTriggered: *any, shortId: *str, shareId: *str, title: *str, culprit: *str, level: *str,
      logger: *str, platform: *str, type: *str, status: *str, substatus: *str, priority: *str, priorityLockedAt: *str,
      issueType: *str, issueCategory: *str, firstSeen: *str, lastSeen: *str, permalink: *str, url: *str, web_url: *str,
      project_url: *str, userCount: *int, numComments: *int, isPublic: *bool, isBookmarked: *bool, isSubscribed: *bool,
      isUnhandled: *bool, hasSeen: *bool, metadata: *open, statusDetails: *open, subscriptionDetails: *open,
      assignedTo: *open, project: *project,
    }
  event: &event
    type: *object
    additionalProperties: true
    properties: {
      event_id: *str, title: *str, culprit: *str, level: *str, platform: *str, url: *str, web_url: *str,
      issue_url: *str, issue_id: *any, project: *any,
    }
  incident: &incident
    type: *object
    additionalProperties: true
    properties: {
      id: *any, identifier: *any, status: *any, title: *str, date_started: *str, date_closed: *str, alert_rule: *open,
    }
  issueData: &issueData
    type: *object
    properties: { issue: *issue, resolution_type: *str, substatus: *str, assignee: *open }
  errorData: &errorData
    type: *object
    properties: { error: *event }
  eventAlertData: &eventAlertData
    type: *object
    properties: { event: *event, triggered_rule: *str, issue_alert: *open }
  metricAlertData: &metricAlertData
    type: *object
    properties: { metric_alert: *incident, description_title: *str, description_text: *str, web_url: *str }
  commentData: &commentData
    type: *object
    properties: { comment: *str, project_slug: *str, timestamp: *str, comment_id: *any, issue_id: *any }
  common: &common { action: *str, actor: *actor, installation: *installation }
  other: &other { type: object, additionalProperties: true, properties: { <<: *common, data: *open } }

events:
  issue:
    actions: [archived, assigned, created, ignored, resolved, unresolved]
    payload:
      type: object
      properties: { <<: *common, data: *issueData }
  error:
    actions: [created]
    payload:
      type: object
      properties: { <<: *common, data: *errorData }
  event_alert:
    actions: [triggered]
    payload:
      type: object
      properties: { <<: *common, data: *eventAlertData }
  metric_alert:
    actions: [critical, open, resolved, warning]
    payload:
      type: object
      properties: { <<: *common, data: *metricAlertData }
  comment:
    actions: [created, deleted, updated]
    payload:
      type: object
      properties: { <<: *common, data: *commentData }
  activity_alert: { actions: [triggered], payload: *other }
  installation: { actions: [created, deleted], payload: *other }
  preprod_artifact: { actions: [build_distribution_completed, size_analysis_completed], payload: *other }
  seer:
    actions: [coding_completed, coding_started, impact_assessment_completed, impact_assessment_started,
      iteration_completed, iteration_started, pr_created,
      root_cause_completed, root_cause_started, solution_completed, solution_started, triage_completed, triage_started]
    payload: *other
