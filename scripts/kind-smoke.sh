#!/usr/bin/env bash
# Runs a trial on a kind cluster and a registry of its own, and removes both. `make smoke-kind` runs it.
set -euo pipefail
for program in docker kind kubectl jq; do
	command -v $program >/dev/null || { echo "The smoke test needs $program on PATH." >&2 && exit 1; }
done

name=jr2-smoke-$$
work=$(mktemp -d)
export KUBECONFIG=$work/kubeconfig
unset JR2_URL JR2_TOKEN JR2_ENV
trap 'kind delete cluster --name $name; docker rm --force $name-registry >/dev/null; rm -rf "$work"' EXIT

kind create cluster --name $name --wait 3m --config - <<'CONFIG'
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
containerdConfigPatches:
  - |
    [plugins."io.containerd.grpc.v1.cri".registry]
      config_path = "/etc/containerd/certs.d"
CONFIG
docker run --detach --name $name-registry --publish 127.0.0.1::5000 registry:2 >/dev/null
registry=$(docker port $name-registry 5000)
docker network connect kind $name-registry

# To the node, that address is the node itself, so it is told where the registry really is.
hosts=/etc/containerd/certs.d/$registry
docker exec $name-control-plane mkdir -p "$hosts"
echo "[host.\"http://$name-registry:5000\"]" | docker exec --interactive $name-control-plane cp /dev/stdin "$hosts/hosts.toml"

jr2 init "$work/smoke"
cd "$work/smoke"
jr2 kit push "$registry/jr2"
echo "kitRegistry: $registry/jr2" >>jr2.yaml
jr2 up --yes
jr2 up 2>&1 </dev/null | grep "nothing changes"
jr2 caller rotate approver
run=$(jr2 run approval --input '{"subject": "a new laptop"}' --detach | jq -r .runId)
JR2_TOKEN=$(jr2 caller token approver) jr2 send "$run" --gate review --event approve
jr2 status "$run" | jq -e '.status == "done"'
jr2 down --all --yes
echo "The smoke test passed."
