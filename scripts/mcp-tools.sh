#!/usr/bin/env bash
# Installs the MCP project's reference server and conformance suite for the tests, and the Node 22
# that they need. tools.sh runs it.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PWD/.tools/bin:$PATH

if ! node -e 'process.exit(parseInt(process.versions.node) >= 22 ? 0 : 1)' 2>/dev/null; then
	if command -v micromamba >/dev/null; then
		echo "Installing Node 22 from conda-forge into .tools/node"
		micromamba create --quiet --yes --prefix "$PWD/.tools/node" --override-channels --channel conda-forge nodejs=22
		node=../node/bin
	elif command -v brew >/dev/null; then
		brew install node@22
		node=$(brew --prefix node@22)/bin
	else
		echo "The tests need Node 22 or later: put it or micromamba on PATH, and then try again." >&2
		exit 1
	fi
	mkdir -p .tools/bin
	ln -sf "$node/node" "$node/npm" .tools/bin/
	hash -r
fi

if ! [ e2e/mcp/node_modules/.package-lock.json -nt e2e/mcp/package-lock.json ]; then
	echo "Installing the tests' MCP server and conformance suite into e2e/mcp"
	(cd e2e/mcp && npm ci --ignore-scripts --no-audit --no-fund --loglevel error)
fi
