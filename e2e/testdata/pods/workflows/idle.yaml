description: Hold a Sandbox until it is lost.

workspace:
  image: docker.io/library/buildpack-deps:bookworm-scm

events:
  approve: {}

on:
  workspace.lost: .lost

initial: review
states:
  review:
    invoke: { src: gate }
    on: { approve: approved }
  approved:
    type: final
  lost:
    invoke: { src: fail, input: { reason: "{{ event.reason }}: {{ event.message }}" } }
