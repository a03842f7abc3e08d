FROM docker.io/library/buildpack-deps:bookworm-scm
