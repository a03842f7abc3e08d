# GitHub's webhooks: those of a repository, an organisation, an enterprise or an App.
api: 1
maxBody: 26214400 # 25 MiB

verify:
  mac:
    algorithm: sha256
    encoding: hex
    signatures: "[headers['x-hub-signature-256']].filter(s, s.startsWith('sha256=')).map(s, s.substring(7))"
    signed: [body]

# The signature does not cover Content-Type, so the signed bytes alone say how they are read.
decode:
  - { if: "head.startsWith('payload=')", json: form.payload }
  - { json: body }

handshakes:
  - { if: "headers[?'x-github-event'].orValue('') == 'ping'", answer: "{'ok': true}" }

key: "headers['x-github-event'] + (type(payload.?action.orValue(null)) == string ? '.' + payload.action : '')"
id: headers[?'x-github-delivery']
onBehalfOf: payload.?sender.?login

credentials:
  - "**.temp_clone_token"
  - hook.config.secret
  - alert.secret

send:
  headers:
    X-GitHub-Event: event
    X-GitHub-Delivery: id
    X-Hub-Signature-256: "'sha256=' + signature"

# GitHub adds fields and values, leaves fields out and sends null without notice. So no schema here has `required`,
# `enum` or `additionalProperties: false`, and every type takes null. An object lists all its fields, since
# `jr2 check` calls any other a misspelling.
definitions:
  string: &str { type: [string, "null"] }
  integer: &int { type: [integer, "null"] }
  boolean: &bool { type: [boolean, "null"] }
  open: &open { type: &object [object, "null"] }
  anything: &any {}

  user: &user
    type: *object
    properties: &userFields {
      id: *int, login: *str, name: *str, email: *str, type: *str, node_id: *str, url: *str, html_url: *str,
      avatar_url: *str, gravatar_id: *str, user_view_type: *str, starred_at: *str, events_url: *str,
      followers_url: *str, following_url: *str, gists_url: *str, organizations_url: *str, received_events_url: *str,
      repos_url: *str, starred_url: *str, subscriptions_url: *str, site_admin: *bool, deleted: *bool,
    }
  team: &team
    type: *object
    properties: &teamFields {
      id: *int, organization_id: *int, enterprise_id: *int, name: *str, slug: *str, description: *str, type: *str,
      privacy: *str, permission: *str, notification_setting: *str, ldap_dn: *str, access_source: *str, node_id: *str,
      url: *str, html_url: *str, members_url: *str, repositories_url: *str, deleted: *bool, parent: *open,
      permissions: *open,
    }
  organization: &organization
    type: *object
    properties: {
      id: *int, login: *str, description: *str, node_id: *str, url: *str, html_url: *str, avatar_url: *str,
      events_url: *str, hooks_url: *str, issues_url: *str, members_url: *str, public_members_url: *str, repos_url: *str,
    }
  enterprise: &enterprise
    type: *object
    properties: &enterpriseFields {
      id: *int, name: *str, slug: *str, description: *str, node_id: *str, html_url: *str, avatar_url: *str,
      website_url: *str, created_at: *str, updated_at: *str,
    }
  installation: &installation
    type: *object
    properties: { id: *int, node_id: *str }
  reviewer: &reviewer { type: *object, properties: { <<: [*userFields, *teamFields] } }
  appOwner: &appOwner { type: *object, properties: { <<: [*userFields, *enterpriseFields] } }
  app: &app
    type: *object
    properties: {
      id: *int, installations_count: *int, name: *str, slug: *str, description: *str, client_id: *str, node_id: *str,
      html_url: *str, external_url: *str, created_at: *str, updated_at: *str, owner: *appOwner, permissions: *open,
      events: { type: array, items: *str },
    }
  license: &license
    type: *object
    properties: { key: *str, name: *str, spdx_id: *str, node_id: *str, url: *str, html_url: *str }
  # In a push, created_at and pushed_at are seconds and organization is a name.
  repository: &repository
    type: *object
    properties: {
      id: *int, name: *str, full_name: *str, description: *str, homepage: *str, language: *str, visibility: *str,
      default_branch: *str, master_branch: *str, owner: *user, license: *license, topics: { type: array, items: *str },
      created_at: *any, pushed_at: *any, organization: *any, updated_at: *str, starred_at: *str, node_id: *str,
      role_name: *str, pull_request_creation_policy: *str, merge_commit_message: *str, merge_commit_title: *str,
      squash_merge_commit_message: *str, squash_merge_commit_title: *str, private: *bool, public: *bool, fork: *bool,
      archived: *bool, disabled: *bool, is_template: *bool, has_discussions: *bool, has_downloads: *bool,
      has_issues: *bool, has_pages: *bool, has_projects: *bool, has_pull_requests: *bool, has_wiki: *bool,
      allow_auto_merge: *bool, allow_forking: *bool, allow_merge_commit: *bool, allow_rebase_merge: *bool,
      allow_squash_merge: *bool, allow_update_branch: *bool, anonymous_access_enabled: *bool,
      delete_branch_on_merge: *bool, use_squash_pr_title_as_default: *bool, web_commit_signoff_required: *bool,
      size: *int, forks: *int, forks_count: *int, network_count: *int, open_issues: *int, open_issues_count: *int,
      stargazers: *int, stargazers_count: *int, subscribers_count: *int, watchers: *int, watchers_count: *int,
      custom_properties: *open, permissions: *open, security_and_analysis: *open, code_of_conduct: *open,
      code_search_index_status: *open, template_repository: *open, parent: *open, source: *open, url: *str,
      html_url: *str, clone_url: *str, git_url: *str, ssh_url: *str, svn_url: *str, mirror_url: *str, archive_url: *str,
      assignees_url: *str, blobs_url: *str, branches_url: *str, collaborators_url: *str, comments_url: *str,
      commits_url: *str, compare_url: *str, contents_url: *str, contributors_url: *str, deployments_url: *str,
      downloads_url: *str, events_url: *str, forks_url: *str, git_commits_url: *str, git_refs_url: *str,
      git_tags_url: *str, hooks_url: *str, issue_comment_url: *str, issue_events_url: *str, issues_url: *str,
      keys_url: *str, labels_url: *str, languages_url: *str, merges_url: *str, milestones_url: *str,
      notifications_url: *str, pulls_url: *str, releases_url: *str, stargazers_url: *str, statuses_url: *str,
      subscribers_url: *str, subscription_url: *str, tags_url: *str, teams_url: *str, trees_url: *str,
    }

  label: &label
    type: *object
    properties: {
      id: *int, name: *str, description: *str, color: *str, node_id: *str, url: *str, archived_at: *str,
      archived_by: *any, default: *bool,
    }
  milestone: &milestone
    type: *object
    properties: {
      id: *int, number: *int, open_issues: *int, closed_issues: *int, title: *str, description: *str, state: *str,
      due_on: *str, node_id: *str, url: *str, html_url: *str, labels_url: *str, created_at: *str, updated_at: *str,
      closed_at: *str, creator: *user,
    }
  reactions: &reactions
    type: *object
    properties: {
      total_count: *int, "+1": *int, "-1": *int, confused: *int, eyes: *int, heart: *int, hooray: *int, laugh: *int,
      rocket: *int, url: *str,
    }
  issueType: &issueType
    type: *object
    properties: {
      id: *int, name: *str, description: *str, color: *str, node_id: *str, created_at: *str, updated_at: *str,
      is_enabled: *bool,
    }
  issueComment: &issueComment
    type: *object
    properties: {
      id: *int, body: *str, author_association: *str, node_id: *str, url: *str, html_url: *str, issue_url: *str,
      created_at: *str, updated_at: *str, user: *user, reactions: *reactions, performed_via_github_app: *app, pin: *any,
      minimized: *any,
    }
  issuePull: &issuePull
    type: *object
    properties: { url: *str, html_url: *str, diff_url: *str, patch_url: *str, merged_at: *str }
  issue: &issue
    type: *object
    properties: {
      id: *int, number: *int, comments: *int, title: *str, body: *str, state: *str, state_reason: *str,
      active_lock_reason: *str, author_association: *str, draft: *bool, locked: *bool, user: *user, assignee: *user,
      closed_by: *user, assignees: { type: array, items: *user }, labels: { type: array, items: *label },
      milestone: *milestone, type: *issueType, pull_request: *issuePull, reactions: *reactions,
      performed_via_github_app: *app, pinned_comment: *open, repository: *open, sub_issues_summary: *open,
      issue_dependencies_summary: *open, issue_field_values: { type: array, items: *open }, node_id: *str, url: *str,
      html_url: *str, comments_url: *str, events_url: *str, labels_url: *str, parent_issue_url: *str,
      repository_url: *str, timeline_url: *str, created_at: *str, updated_at: *str, closed_at: *str,
    }
  commitComment: &commitComment
    type: *object
    properties: {
      id: *int, line: *int, position: *int, body: *str, path: *str, commit_id: *str, author_association: *str,
      node_id: *str, url: *str, html_url: *str, created_at: *str, updated_at: *str, user: *user, reactions: *reactions,
    }

  branch: &branch
    type: *object
    properties: { ref: *str, sha: *str, label: *str, repo: *repository, user: *user }
  autoMerge: &autoMerge
    type: *object
    properties: { enabled_by: *user, merge_method: *str, commit_title: *str, commit_message: *str }
  pullRequest: &pullRequest
    type: *object
    properties: {
      id: *int, number: *int, title: *str, body: *str, state: *str, author_association: *str, active_lock_reason: *str,
      user: *user, assignee: *user, merged_by: *user, head: *branch, base: *branch,
      assignees: { type: array, items: *user }, requested_reviewers: { type: array, items: *reviewer },
      requested_teams: { type: array, items: *team }, labels: { type: array, items: *label }, milestone: *milestone,
      auto_merge: *autoMerge, stack: *open, _links: *open, draft: *bool, locked: *bool, merged: *bool, mergeable: *bool,
      rebaseable: *bool, maintainer_can_modify: *bool, allow_auto_merge: *bool, allow_update_branch: *bool,
      delete_branch_on_merge: *bool, use_squash_pr_title_as_default: *bool, additions: *int, deletions: *int,
      changed_files: *int, commits: *int, comments: *int, review_comments: *int, mergeable_state: *str,
      merge_commit_sha: *str, merge_commit_message: *str, merge_commit_title: *str, squash_merge_commit_message: *str,
      squash_merge_commit_title: *str, node_id: *str, url: *str, html_url: *str, diff_url: *str, patch_url: *str,
      issue_url: *str, comments_url: *str, commits_url: *str, review_comment_url: *str, review_comments_url: *str,
      statuses_url: *str, created_at: *str, updated_at: *str, closed_at: *str, merged_at: *str,
    }
  review: &review
    type: *object
    properties: {
      id: *int, state: *str, body: *str, commit_id: *str, author_association: *str, node_id: *str, html_url: *str,
      pull_request_url: *str, submitted_at: *str, updated_at: *str, user: *user, _links: *open,
    }
  reviewComment: &reviewComment
    type: *object
    properties: {
      id: *int, in_reply_to_id: *int, pull_request_review_id: *int, line: *int, original_line: *int, start_line: *int,
      original_start_line: *int, position: *int, original_position: *int, body: *str, path: *str, diff_hunk: *str,
      side: *str, start_side: *str, subject_type: *str, commit_id: *str, original_commit_id: *str,
      author_association: *str, node_id: *str, url: *str, html_url: *str, pull_request_url: *str, created_at: *str,
      updated_at: *str, user: *user, reactions: *reactions, _links: *open,
    }
  reviewThread: &reviewThread
    type: *object
    properties: { node_id: *str, comments: { type: array, items: *reviewComment } }

  gitAuthor: &gitAuthor
    type: *object
    properties: { name: *str, email: *str, username: *str, date: *str }
  commit: &commit
    type: *object
    properties: {
      id: *str, tree_id: *str, message: *str, timestamp: *str, url: *str, distinct: *bool, author: *gitAuthor,
      committer: *gitAuthor, added: { type: array, items: *str }, modified: { type: array, items: *str },
      removed: { type: array, items: *str },
    }
  gitObject: &gitObject
    type: *object
    properties: { sha: *str, url: *str, html_url: *str }
  verification: &verification
    type: *object
    properties: { verified: *bool, reason: *str, signature: *str, payload: *str, verified_at: *str }
  gitCommit: &gitCommit
    type: *object
    properties: {
      message: *str, url: *str, comment_count: *int, author: *gitAuthor, committer: *gitAuthor, tree: *gitObject,
      verification: *verification,
    }
  statusCommit: &statusCommit
    type: *object
    properties: {
      sha: *str, node_id: *str, url: *str, html_url: *str, comments_url: *str, commit: *gitCommit, author: *user,
      committer: *user, parents: { type: array, items: *gitObject },
    }
  statusBranch: &statusBranch
    type: *object
    properties: { name: *str, protected: *bool, commit: *gitObject, protection: *any, protection_url: *any }
  mergeGroup: &mergeGroup
    type: *object
    properties: { head_ref: *str, head_sha: *str, base_ref: *str, base_sha: *str, head_commit: *commit }
  asset: &asset
    type: *object
    properties: {
      id: *int, size: *int, download_count: *int, name: *str, label: *str, state: *str, content_type: *str,
      digest: *str, node_id: *str, url: *str, browser_download_url: *str, created_at: *str, updated_at: *str,
      uploader: *user,
    }
  release: &release
    type: *object
    properties: {
      id: *int, mentions_count: *int, name: *str, tag_name: *str, target_commitish: *str, body: *str, draft: *bool,
      prerelease: *bool, immutable: *bool, author: *user, assets: { type: array, items: *asset }, reactions: *reactions,
      node_id: *str, url: *str, html_url: *str, assets_url: *str, upload_url: *str, tarball_url: *str,
      zipball_url: *str, discussion_url: *str, created_at: *str, updated_at: *str, published_at: *str,
    }

  deployment: &deployment
    type: *object
    properties: {
      id: *int, ref: *str, sha: *str, task: *str, environment: *str, original_environment: *str, description: *str,
      payload: *any, production_environment: *bool, transient_environment: *bool, creator: *user,
      performed_via_github_app: *app, node_id: *str, url: *str, repository_url: *str, statuses_url: *str,
      created_at: *str, updated_at: *str,
    }
  deploymentStatus: &deploymentStatus
    type: *object
    properties: {
      id: *int, state: *str, environment: *str, description: *str, creator: *user, performed_via_github_app: *app,
      node_id: *str, url: *str, deployment_url: *str, environment_url: *str, log_url: *str, repository_url: *str,
      target_url: *str, created_at: *str, updated_at: *str,
    }
  briefRepository: &briefRepository
    type: *object
    properties: { id: *int, name: *str, url: *str }
  briefBranch: &briefBranch
    type: *object
    properties: { ref: *str, sha: *str, repo: *briefRepository }
  briefPull: &briefPull
    type: *object
    properties: { id: *int, number: *int, url: *str, head: *briefBranch, base: *briefBranch }
  checkSuite: &checkSuite
    type: *object
    properties: {
      id: *int, latest_check_runs_count: *int, status: *str, conclusion: *str, head_branch: *str, head_sha: *str,
      before: *str, after: *str, head_commit: *commit, pull_requests: { type: array, items: *briefPull }, app: *app,
      deployment: *deployment, repository: *open, rerequestable: *bool, runs_rerequestable: *bool, node_id: *str,
      url: *str, check_runs_url: *str, created_at: *str, updated_at: *str,
    }
  checkOutput: &checkOutput
    type: *object
    properties: { title: *str, summary: *str, text: *str, annotations_url: *str, annotations_count: *int }
  checkRun: &checkRun
    type: *object
    properties: {
      id: *int, name: *str, status: *str, conclusion: *str, head_sha: *str, external_id: *str, output: *checkOutput,
      check_suite: *checkSuite, pull_requests: { type: array, items: *briefPull }, app: *app, deployment: *deployment,
      node_id: *str, url: *str, html_url: *str, details_url: *str, started_at: *str, completed_at: *str,
    }
  requestedAction: &requestedAction
    type: *object
    properties: { identifier: *str }
  workflow: &workflow
    type: *object
    properties: {
      id: *int, name: *str, path: *str, state: *str, node_id: *str, url: *str, html_url: *str, badge_url: *str,
      created_at: *str, updated_at: *str, deleted_at: *str,
    }
  calledWorkflow: &calledWorkflow
    type: *object
    properties: { path: *str, ref: *str, sha: *str }
  workflowRun: &workflowRun
    type: *object
    properties: {
      id: *int, workflow_id: *int, run_number: *int, run_attempt: *int, check_suite_id: *int, name: *str,
      display_title: *str, path: *str, event: *str, status: *str, conclusion: *str, head_branch: *str, head_sha: *str,
      head_commit: *commit, actor: *user, triggering_actor: *user, repository: *repository,
      head_repository: *repository, pull_requests: { type: array, items: *briefPull },
      referenced_workflows: { type: array, items: *calledWorkflow }, node_id: *str, check_suite_node_id: *str,
      url: *str, html_url: *str, artifacts_url: *str, cancel_url: *str, check_suite_url: *str, jobs_url: *str,
      logs_url: *str, previous_attempt_url: *str, rerun_url: *str, workflow_url: *str, created_at: *str,
      updated_at: *str, run_started_at: *str,
    }
  step: &step
    type: *object
    properties: { number: *int, name: *str, status: *str, conclusion: *str, started_at: *str, completed_at: *str }
  workflowJob: &workflowJob
    type: *object
    properties: {
      id: *int, run_id: *int, run_attempt: *int, runner_id: *int, runner_group_id: *int, name: *str,
      workflow_name: *str, status: *str, conclusion: *str, head_branch: *str, head_sha: *str, runner_name: *str,
      runner_group_name: *str, labels: { type: array, items: *str }, steps: { type: array, items: *step },
      node_id: *str, url: *str, html_url: *str, check_run_url: *str, run_url: *str, created_at: *str, started_at: *str,
      completed_at: *str,
    }

  common: &common {
    sender: *user, repository: *repository, organization: *organization, enterprise: *enterprise,
    installation: *installation,
  }
  # The payload of an event that is not typed in depth.
  other: &other
    type: object
    properties: { action: *str, sender: *user, repository: *repository }
    additionalProperties: true

events:
  check_run:
    actions: [completed, created, requested_action, rerequested]
    payload:
      type: object
      properties: { <<: *common, action: *str, check_run: *checkRun, requested_action: *requestedAction }
  check_suite:
    actions: [completed, requested, rerequested]
    payload:
      type: object
      properties: { <<: *common, action: *str, check_suite: *checkSuite, actions_meta: *any }
  commit_comment:
    actions: [created]
    payload:
      type: object
      properties: { <<: *common, action: *str, comment: *commitComment }
  create:
    payload:
      type: object
      properties: {
        <<: *common, ref: *str, ref_type: *str, master_branch: *str, description: *str, pusher_type: *str,
      }
  delete:
    payload:
      type: object
      properties: { <<: *common, ref: *str, ref_type: *str, pusher_type: *str }
  deployment:
    actions: [created]
    payload:
      type: object
      properties: {
        <<: *common, action: *str, deployment: *deployment, workflow: *workflow, workflow_run: *workflowRun,
      }
  deployment_status:
    actions: [created]
    payload:
      type: object
      properties: {
        <<: *common, action: *str, deployment_status: *deploymentStatus, deployment: *deployment, check_run: *checkRun,
        workflow: *workflow, workflow_run: *workflowRun,
      }
  issue_comment:
    actions: [created, deleted, edited, pinned, unpinned]
    payload:
      type: object
      properties: { <<: *common, action: *str, comment: *issueComment, issue: *issue, changes: *open }
  issues:
    actions: [assigned, closed, deleted, demilestoned, edited, field_added, field_removed, labeled, locked,
      milestoned, opened, pinned, reopened, transferred, typed, unassigned, unlabeled, unlocked, unpinned,
      untyped]
    payload:
      type: object
      properties: {
        <<: *common, action: *str, issue: *issue, assignee: *user, label: *label, milestone: *milestone,
        type: *issueType, changes: *open, issue_field: *open, issue_field_value: *open,
      }
  label:
    actions: [archived, created, deleted, edited, unarchived]
    payload:
      type: object
      properties: { <<: *common, action: *str, label: *label, changes: *open }
  merge_group:
    actions: [checks_requested, destroyed]
    payload:
      type: object
      properties: { <<: *common, action: *str, merge_group: *mergeGroup, reason: *str }
  milestone:
    actions: [closed, created, deleted, edited, opened]
    payload:
      type: object
      properties: { <<: *common, action: *str, milestone: *milestone, changes: *open }
  pull_request:
    actions: [assigned, auto_merge_disabled, auto_merge_enabled, closed, converted_to_draft, demilestoned, dequeued,
      edited, enqueued, labeled, locked, milestoned, opened, ready_for_review, reopened,
      review_request_removed, review_requested, stacked, synchronize, unassigned, unlabeled, unlocked]
    payload:
      type: object
      properties: {
        <<: *common, action: *str, number: *int, pull_request: *pullRequest, before: *str, after: *str, reason: *str,
        assignee: *user, requested_reviewer: *user, requested_team: *team, label: *label, milestone: *milestone,
        performed_via_github_app: *app, changes: *open, stack: *open,
      }
  pull_request_review:
    actions: [dismissed, edited, submitted]
    payload:
      type: object
      properties: { <<: *common, action: *str, review: *review, pull_request: *pullRequest, changes: *open }
  pull_request_review_comment:
    actions: [created, deleted, edited]
    payload:
      type: object
      properties: {
        <<: *common, action: *str, comment: *reviewComment, pull_request: *pullRequest, changes: *open,
      }
  pull_request_review_thread:
    actions: [resolved, unresolved]
    payload:
      type: object
      properties: {
        <<: *common, action: *str, thread: *reviewThread, pull_request: *pullRequest, updated_at: *str,
      }
  push:
    payload:
      type: object
      properties: {
        <<: *common, ref: *str, base_ref: *str, before: *str, after: *str, compare: *str, created: *bool,
        deleted: *bool, forced: *bool, head_commit: *commit, commits: { type: array, items: *commit },
        pusher: *gitAuthor,
      }
  release:
    actions: [created, deleted, edited, prereleased, published, released, unpublished]
    payload:
      type: object
      properties: { <<: *common, action: *str, release: *release, changes: *open }
  repository_dispatch:
    actions: any
    payload:
      type: object
      properties: { <<: *common, action: *str, branch: *str, client_payload: *open }
  status:
    payload:
      type: object
      properties: {
        <<: *common, id: *int, sha: *str, name: *str, state: *str, context: *str, description: *str, target_url: *str,
        avatar_url: *str, created_at: *str, updated_at: *str, commit: *statusCommit,
        branches: { type: array, items: *statusBranch },
      }
  workflow_dispatch:
    payload:
      type: object
      properties: { <<: *common, ref: *str, workflow: *str, inputs: *open }
  workflow_job:
    actions: [completed, in_progress, queued, waiting]
    payload:
      type: object
      properties: { <<: *common, action: *str, workflow_job: *workflowJob, deployment: *deployment }
  workflow_run:
    actions: [completed, in_progress, requested]
    payload:
      type: object
      properties: { <<: *common, action: *str, workflow_run: *workflowRun, workflow: *workflow }

  branch_protection_configuration: { actions: [disabled, enabled], payload: *other }
  branch_protection_rule: { actions: [created, deleted, edited], payload: *other }
  bypass_request_secret_scanning:
    actions: [cancelled, completed, created, response_dismissed, response_submitted]
    payload: *other
  cache_sync: { payload: *other }
  code_scanning_alert:
    actions: [appeared_in_branch, closed_by_user, created, fixed, reopened, reopened_by_user, updated_assignment]
    payload: *other
  custom_property: { actions: [created, deleted, promote_to_enterprise, updated], payload: *other }
  custom_property_values: { actions: [updated], payload: *other }
  dependabot_alert:
    actions: [assignees_changed, auto_dismissed, auto_reopened, created, dismissed, fixed, reintroduced, reopened]
    payload: *other
  deploy_key: { actions: [created, deleted], payload: *other }
  deployment_protection_rule: { actions: [requested], payload: *other }
  deployment_review: { actions: [approved, rejected, requested], payload: *other }
  discussion:
    actions: [answered, category_changed, closed, created, deleted, edited, labeled, locked, pinned, reopened,
      transferred, unanswered, unlabeled, unlocked, unpinned]
    payload: *other
  discussion_comment: { actions: [created, deleted, edited], payload: *other }
  dismissal_request_code_scanning: { actions: [created, response_submitted], payload: *other }
  dismissal_request_dependabot: { actions: [cancelled, created, response_submitted], payload: *other }
  dismissal_request_license_compliance: { actions: [cancelled, created, response_submitted], payload: *other }
  dismissal_request_secret_scanning:
    actions: [cancelled, completed, created, response_dismissed, response_submitted]
    payload: *other
  enterprise: { actions: [anonymous_access_disabled, anonymous_access_enabled], payload: *other }
  exemption_request_push_ruleset:
    actions: [cancelled, completed, created, response_dismissed, response_submitted]
    payload: *other
  fork: { payload: *other }
  github_app_authorization: { actions: [revoked], payload: *other }
  gollum: { payload: *other }
  installation: { actions: [created, deleted, new_permissions_accepted, suspend, unsuspend], payload: *other }
  installation_repositories: { actions: [added, removed], payload: *other }
  installation_target: { actions: [renamed], payload: *other }
  issue_dependencies:
    actions: [blocked_by_added, blocked_by_removed, blocking_added, blocking_removed]
    payload: *other
  issue_relates_to: { actions: [relates_to_added, relates_to_removed], payload: *other }
  marketplace_purchase:
    actions: [cancelled, changed, pending_change, pending_change_cancelled, purchased]
    payload: *other
  member: { actions: [added, edited, removed], payload: *other }
  membership: { actions: [added, removed], payload: *other }
  meta: { actions: [deleted], payload: *other }
  org_block: { actions: [blocked, unblocked], payload: *other }
  organization: { actions: [deleted, member_added, member_invited, member_removed, renamed], payload: *other }
  organization_custom_property: { actions: [created, deleted, updated], payload: *other }
  organization_custom_property_values: { actions: [updated], payload: *other }
  package: { actions: [published, updated], payload: *other }
  page_build: { payload: *other }
  personal_access_token_request: { actions: [approved, cancelled, created, denied], payload: *other }
  project: { actions: [closed, created, deleted, edited, reopened], payload: *other }
  project_card: { actions: [converted, created, deleted, edited, moved], payload: *other }
  project_column: { actions: [created, deleted, edited, moved], payload: *other }
  projects_v2: { actions: [closed, created, deleted, edited, reopened], payload: *other }
  projects_v2_item: { actions: [archived, converted, created, deleted, edited, reordered, restored], payload: *other }
  projects_v2_status_update: { actions: [created, deleted, edited], payload: *other }
  public: { payload: *other }
  registry_package: { actions: [published, updated], payload: *other }
  repository:
    actions: [anonymous_access_disabled, anonymous_access_enabled, archived, created, deleted, edited, privatized,
      publicized, renamed, transferred, unarchived]
    payload: *other
  repository_advisory: { actions: [published, reported], payload: *other }
  repository_import: { payload: *other }
  repository_ruleset: { actions: [created, deleted, edited], payload: *other }
  repository_vulnerability_alert: { actions: [create, dismiss, reopen, resolve], payload: *other }
  secret_scanning_alert:
    actions: [assigned, created, metadata_created, metadata_removed, publicly_leaked, reopened, resolved, unassigned,
      validated]
    payload: *other
  secret_scanning_alert_location: { actions: [created], payload: *other }
  secret_scanning_public_monitoring_alert: { actions: [created, dismissed, reopened, validated], payload: *other }
  secret_scanning_scan: { actions: [completed], payload: *other }
  security_advisory: { actions: [published, updated, withdrawn], payload: *other }
  security_and_analysis: { payload: *other }
  sponsorship:
    actions: [cancelled, created, edited, pending_cancellation, pending_tier_change, tier_changed]
    payload: *other
  star: { actions: [created, deleted], payload: *other }
  sub_issues:
    actions: [parent_issue_added, parent_issue_removed, sub_issue_added, sub_issue_removed]
    payload: *other
  team: { actions: [added_to_repository, created, deleted, edited, removed_from_repository], payload: *other }
  team_add: { payload: *other }
  user: { actions: [created, deleted], payload: *other }
  watch: { actions: [started], payload: *other }
