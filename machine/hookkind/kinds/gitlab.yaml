# GitLab's webhooks: those of a project or a group, and system hooks.
api: 1
maxBody: 26214400 # 25 MiB

# A webhook has a signing token, which starts with whsec_, or a secret token, or both.
verify:
  mac:
    algorithm: sha256
    secret: whsec
    encoding: base64
    signatures: headers['webhook-signature'].split(' ').filter(s, s.startsWith('v1,')).map(s, s.substring(3))
    timestamp: headers['webhook-timestamp']
    signed: ["headers['webhook-id'] + '.' + headers['webhook-timestamp'] + '.'", body]
  token: { header: X-Gitlab-Token }

decode: [{ json: body }]

# A body from a custom template may name no event, and then has no key.
key: >-
  [payload.?object_kind.orValue(null), payload.?event_name.orValue(null)].filter(n, type(n) == string).first()
  .optMap(name, name + (
    name == 'note' ? [payload.?object_attributes.?noteable_type.orValue(null)] :
    name == 'build' ? [payload.?build_status.orValue(null)] :
    [payload.?object_attributes.?action.orValue(null), payload.?object_attributes.?status.orValue(null),
      payload.?action.orValue(null), payload.?status.orValue(null)]
  ).filter(a, type(a) == string && a != '').map(a, '.' + a).first().orValue(''))

# Events that one webhook caused share their UUID, so it is no id by itself.
id: >-
  headers[?'webhook-id'].or(headers[?'idempotency-key'])
  .or(headers[?'x-gitlab-event-uuid'].optMap(uuid, uuid + '.' + digest.substring(0, 16)))

# Outside a push, user_username is whom the event is about, and not who acted.
onBehalfOf: >-
  payload.?object_kind.or(payload.?event_name).orValue(null) in ['push', 'tag_push']
  ? payload.?user_username : payload.?user.?username

send:
  headers:
    Idempotency-Key: id
    Webhook-Id: id
    Webhook-Timestamp: timestamp
    Webhook-Signature: "'v1,' + signature"

# An object lists all its fields, since `jr2 check` calls any other a misspelling.
definitions:
  string: &str { type: [string, "null"] }
  integer: &int { type: [integer, "null"] }
  number: &num { type: [number, "null"] }
  boolean: &bool { type: [boolean, "null"] }
  open: &open { type: &object [object, "null"] }
  anything: &any {}

  user: &user
    type: *object
    properties: {
      id: *int, name: *str, username: *str, email: *str, avatar_url: *str, state: *str, re_requested: *bool,
    }
  author: &author
    type: *object
    properties: { name: *str, email: *str }
  project: &project
    type: *object
    properties: {
      id: *int, visibility_level: *int, name: *str, description: *str, namespace: *str, path_with_namespace: *str,
      default_branch: *str, ci_config_path: *str, homepage: *str, url: *str, web_url: *str, avatar_url: *str,
      git_ssh_url: *str, git_http_url: *str, ssh_url: *str, http_url: *str, visibility: *any,
    }
  label: &label
    type: *object
    properties: {
      id: *int, project_id: *int, group_id: *int, title: *str, description: *str, color: *str, type: *str,
      created_at: *str, updated_at: *str, template: *bool, archived: *bool, lock_on_merge: *bool,
    }
  commit: &commit
    type: *object
    properties: {
      id: *str, title: *str, message: *str, timestamp: *str, url: *str, author: *author,
      added: { type: array, items: *str }, modified: { type: array, items: *str },
      removed: { type: array, items: *str },
    }
  issue: &issue
    type: *object
    properties: {
      id: *int, iid: *int, project_id: *int, author_id: *int, assignee_id: *int, milestone_id: *int,
      updated_by_id: *int, last_edited_by_id: *int, moved_to_id: *int, duplicated_to_id: *int, state_id: *int,
      weight: *int, position: *int, relative_position: *int, time_estimate: *int, total_time_spent: *int,
      time_change: *int, title: *str, description: *str, state: *str, action: *str, type: *str, url: *str,
      severity: *str, health_status: *str, escalation_status: *str, branch_name: *str, created_at: *str,
      updated_at: *str, closed_at: *str, last_edited_at: *str, start_date: *str, due_date: *str,
      human_time_estimate: *str, human_total_time_spent: *str, human_time_change: *str, confidential: *bool,
      discussion_locked: *bool, escalation_policy: *open, customer_relations_contacts: *any, status: *any,
      assignee_ids: { type: array, items: *int }, labels: { type: array, items: *label },
    }
  mergeRequest: &mergeRequest
    type: *object
    properties: {
      id: *int, iid: *int, source_project_id: *int, target_project_id: *int, author_id: *int, assignee_id: *int,
      milestone_id: *int, updated_by_id: *int, last_edited_by_id: *int, merge_user_id: *int, head_pipeline_id: *int,
      state_id: *int, position: *int, lock_version: *int, time_estimate: *int, total_time_spent: *int,
      time_change: *int, title: *str, description: *str, state: *str, action: *str, url: *str, source_branch: *str,
      target_branch: *str, merge_status: *str, detailed_merge_status: *str, merge_error: *str, oldrev: *str,
      merge_commit_sha: *str, squash_commit_sha: *str, rebase_commit_sha: *str, in_progress_merge_commit_sha: *str,
      system_action: *str, created_at: *str, updated_at: *str, last_edited_at: *str, prepared_at: *str, merged_at: *str,
      actioned_at: *str, locked_at: *str, deleted_at: *str, human_time_estimate: *str, human_total_time_spent: *str,
      human_time_change: *str, draft: *bool, work_in_progress: *bool, squash: *bool, first_contribution: *bool,
      blocking_discussions_resolved: *bool, system: *bool, target_branch_protected: *bool,
      merge_when_pipeline_succeeds: *bool, merge_when_build_succeeds: *bool, merge_params: *open,
      approvals_before_merge: *any, approval_rules: *any, st_commits: *any, st_diffs: *any, source: *project,
      target: *project, last_commit: *commit, assignee: *user, assignee_ids: { type: array, items: *int },
      reviewer_ids: { type: array, items: *int }, labels: { type: array, items: *label },
    }
  note: &note
    type: *object
    properties: {
      id: *int, author_id: *int, project_id: *int, updated_by_id: *int, resolved_by_id: *int, note: *str,
      description: *str, action: *str, url: *str, type: *str, noteable_type: *str, discussion_id: *str, commit_id: *str,
      line_code: *str, created_at: *str, updated_at: *str, resolved_at: *str, system: *bool, internal: *bool,
      resolved_by_push: *bool, noteable_id: *any, attachment: *any, st_diff: *any, position: *any,
      original_position: *any, change_position: *any,
    }
  runner: &runner
    type: *object
    properties: {
      id: *int, description: *str, runner_type: *str, active: *bool, is_shared: *bool,
      tags: { type: array, items: *str },
    }
  environment: &environment
    type: *object
    properties: { name: *str, action: *str, deployment_tier: *str }
  sourcePipeline: &sourcePipeline
    type: *object
    properties: { pipeline_id: *int, job_id: *int, project: *project }
  variable: &variable
    type: *object
    properties: { key: *str, value: *any }
  pipeline: &pipeline
    type: *object
    properties: {
      id: *int, iid: *int, name: *str, ref: *str, sha: *str, before_sha: *str, source: *str, status: *str,
      detailed_status: *str, url: *str, created_at: *str, finished_at: *str, ref_status_name: *str, duration: *num,
      queued_duration: *num, tag: *bool, protected_ref: *bool, default_branch: *bool, root_pipeline_id: *any,
      stages: { type: array, items: *str }, variables: { type: array, items: *variable },
    }
  job: &job
    type: *object
    properties: {
      id: *int, name: *str, stage: *str, status: *str, when: *str, failure_reason: *str, created_at: *str,
      started_at: *str, finished_at: *str, duration: *num, queued_duration: *num, manual: *bool, allow_failure: *bool,
      artifacts_file: *open, user: *user, runner: *runner, environment: *environment,
    }
  jobPipeline: &jobPipeline
    type: *object
    properties: {
      id: *any, name: *str, sha: *str, message: *str, status: *str, author_name: *str, author_email: *str,
      author_url: *str, started_at: *str, finished_at: *str, started_at_iso: *str, finished_at_iso: *str,
      duration: *num,
    }

  common: &common { object_kind: *str, event_name: *str, event_type: *str, user: *user, project: *project, repository: *open }
  other: &other { type: object, additionalProperties: true, properties: { <<: *common } }

events:
  push:
    payload: &push
      type: object
      properties: {
        <<: *common, user_id: *int, project_id: *int, total_commits_count: *int, ref: *str, before: *str, after: *str,
        checkout_sha: *str, message: *str, user_name: *str, user_username: *str, user_email: *str, user_avatar: *str,
        ref_protected: *bool, push_options: *any, commits: { type: array, items: *commit },
      }
  tag_push: { payload: *push }
  merge_request:
    actions: [approval, approved, close, merge, open, reopen, unapproval, unapproved, update]
    payload:
      type: object
      properties: {
        <<: *common, changes: *open, object_attributes: *mergeRequest, assignee: *user,
        assignees: { type: array, items: *user }, reviewers: { type: array, items: *user },
        labels: { type: array, items: *label },
      }
  issue:
    actions: [close, open, reopen, update]
    payload: &issueEvent
      type: object
      properties: {
        <<: *common, changes: *open, object_attributes: *issue, assignee: *user,
        assignees: { type: array, items: *user }, labels: { type: array, items: *label },
      }
  work_item: { actions: [close, open, reopen, update], payload: *issueEvent }
  note:
    actions: [Commit, "DesignManagement::Design", Epic, Issue, MergeRequest, Snippet, "WikiPage::Meta", WorkItem]
    payload:
      type: object
      properties: {
        <<: *common, project_id: *int, snippet: *open, wiki_page: *open, object_attributes: *note, commit: *commit,
        issue: *issue, merge_request: *mergeRequest,
      }
  pipeline:
    actions: &statuses [canceled, canceling, created, failed, manual, pending, preparing, running, scheduled, skipped, success,
      waiting_for_callback, waiting_for_resource]
    payload:
      type: object
      properties: {
        <<: *common, bridges: *any, object_attributes: *pipeline, merge_request: *mergeRequest, commit: *commit,
        source_pipeline: *sourcePipeline, builds: { type: array, items: *job },
      }
  build:
    actions: *statuses
    payload:
      type: object
      properties: {
        <<: *common, build_id: *int, pipeline_id: *int, project_id: *int, retries_count: *int, ref: *str, sha: *str,
        before_sha: *str, project_name: *str, build_name: *str, build_stage: *str, build_status: *str,
        build_failure_reason: *str, build_created_at: *str, build_started_at: *str, build_finished_at: *str,
        build_created_at_iso: *str, build_started_at_iso: *str, build_finished_at_iso: *str, build_duration: *num,
        build_queued_duration: *num, tag: *bool, build_allow_failure: *bool, commit: *jobPipeline, runner: *runner,
        environment: *environment, source_pipeline: *sourcePipeline,
      }
  deployment:
    actions: [approved, blocked, canceled, created, failed, rejected, running, skipped, success]
    payload:
      type: object
      properties: {
        <<: *common, deployment_id: *int, deployable_id: *int, status: *str, status_changed_at: *str, ref: *str,
        short_sha: *str, commit_url: *str, commit_title: *str, deployable_url: *str, user_url: *str, environment: *str,
        environment_slug: *str, environment_tier: *str, environment_external_url: *str, approval: *open,
        approver: *open,
      }
  release:
    actions: [create, delete, update]
    payload:
      type: object
      properties: {
        <<: *common, id: *int, action: *str, name: *str, tag: *str, description: *str, url: *str, created_at: *str,
        released_at: *str, assets: *open, commit: *commit,
      }

  access_token: { payload: *other }
  deploy_token: { payload: *other }
  duo_workflow: { payload: *other }
  emoji: { actions: [award, revoke], payload: *other }
  feature_flag: { payload: *other }
  milestone: { actions: [close, create, delete, reopen], payload: *other }
  vulnerability: { payload: *other }
  wiki_page: { actions: [create, delete, update], payload: *other }
  gitlab_subscription_member_approval: { actions: [enqueue], payload: *other }
  gitlab_subscription_member_approvals: { actions: [approve, deny], payload: *other }

  # Group and system events, which have an event_name only.
  group_create: { payload: *other }
  group_destroy: { payload: *other }
  group_rename: { payload: *other }
  key_create: { payload: *other }
  key_destroy: { payload: *other }
  project_create: { payload: *other }
  project_destroy: { payload: *other }
  project_rename: { payload: *other }
  project_transfer: { payload: *other }
  project_update: { payload: *other }
  repository_update: { payload: *other }
  subgroup_create: { payload: *other }
  subgroup_destroy: { payload: *other }
  user_access_request_denied_for_group: { payload: *other }
  user_access_request_revoked_for_group: { payload: *other }
  user_access_request_revoked_for_project: { payload: *other }
  user_access_request_to_group: { payload: *other }
  user_access_request_to_project: { payload: *other }
  user_add_to_group: { payload: *other }
  user_add_to_team: { payload: *other }
  user_create: { payload: *other }
  user_destroy: { payload: *other }
  user_failed_login: { payload: *other }
  user_remove_from_group: { payload: *other }
  user_remove_from_team: { payload: *other }
  user_rename: { payload: *other }
  user_update_for_group: { payload: *other }
  user_update_for_team: { payload: *other }
