description: Deploy a commit once a reviewer has approved it on GitHub and a release manager has signed it off.

input:
  type: object
  required: [repo, pr, commit]
  properties:
    repo: { type: string, description: "The repository, as owner/name." }
    pr: { type: integer, minimum: 1 }
    commit: { type: string, pattern: "^[0-9a-f]{40}$" }

context:
  reviewer: ""
  manager: ""

events:
  approved:
    input:
      type: object
      required: [reviewer]
      properties: { reviewer: { type: string } }
  ship:
    description: Deploy this commit now.
  decline:
    description: End this release with no deploy.
    input:
      type: object
      required: [reason]
      properties: { reason: { type: string } }

actors:
  # A Gate that GitHub answers. A delivery finds its run by the key.
  githubReview:
    gate:
      meta:
        type: object
        required: [pullRequest, commit]
        properties:
          pullRequest: { type: string }
          commit: { type: string }
      key: "{{ meta.pullRequest }}"
      # A quick reviewer can approve before this Gate is open.
      since: run
      delivers: [approved]
      hooks:
        github:
          pull_request_review.submitted:
            key: "{{ payload.repository.full_name }}#{{ payload.pull_request.number }}"
            # Anyone can review a public repository, and a review of another commit says nothing of this one.
            if: >-
              payload.review.state == 'approved'
              && payload.review.commit_id == meta.commit
              && payload.review.author_association in ['OWNER', 'MEMBER', 'COLLABORATOR']
            send: { type: approved, reviewer: "{{ payload.review.user.login }}" }

  deploy:
    machine: { file: _deploy.yaml }

initial: review
states:
  review:
    invoke:
      src: githubReview
      input:
        meta: { pullRequest: "{{ input.repo }}#{{ input.pr }}", commit: "{{ input.commit }}" }
    on:
      approved:
        target: signoff
        actions: { assign: { reviewer: "{{ event.reviewer }}" } }
    after: { 5d: stale }

  signoff:
    invoke:
      src: gate
      input:
        # What the release manager sees in `jr2 gates`.
        meta: { release: "{{ input.repo }}#{{ input.pr }}", approvedBy: "{{ context.reviewer }}" }
    on:
      ship:
        target: deploying
        actions: { assign: { manager: "{{ event.sender.name }}" } }
      decline: declined
    after: { 2d: stale }

  # A Failure of the child Machine climbs, and ends the run as failed.
  deploying:
    invoke:
      src: deploy
      input: { repo: "{{ input.repo }}", commit: "{{ input.commit }}" }
      onDone: released

  released:
    type: final

  declined:
    invoke:
      src: fail
      input: { reason: "declined: {{ event.reason }}" }

  stale:
    invoke:
      src: fail
      input: { reason: the release waited too long for a decision }

output:
  commit: "{{ input.commit }}"
  approvedBy: "{{ context.reviewer }}"
  shippedBy: "{{ context.manager }}"
