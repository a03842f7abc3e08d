#!/bin/sh
# Stands in for GitHub: signs review.json, and posts it to this folder's `jr2 dev`.
set -eu
cd "$(dirname "$0")"
. ./.env

signature=$(openssl dgst -sha256 -hmac "$GITHUB_WEBHOOK_SECRET" <review.json | sed 's/.* //')
curl -fsS "$(jq -r .url .jr2/dev.json)/hooks/github" \
	-H 'Content-Type: application/json' \
	-H 'X-GitHub-Event: pull_request_review' \
	-H "X-Hub-Signature-256: sha256=$signature" \
	--data-binary @review.json
