#!/usr/bin/env bash
# Installs the control plane that the tests of `jr2 up` run against. tools.sh runs it.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PWD/.tools/bin:$PATH
programs=(etcd kube-apiserver kube-controller-manager kubectl)

# Those tests need Linux.
[ "$(uname -s)" = Linux ] || exit 0
for program in "${programs[@]}"; do command -v "$program" >/dev/null || missing=$program; done
[ -n "${missing:-}" ] || exit 0
if ! command -v micromamba >/dev/null; then
	echo "The tests need ${programs[*]}: put them or micromamba on PATH, and then try again." >&2
	exit 1
fi
echo "Installing Kubernetes and etcd from conda-forge into .tools/kubernetes"
micromamba create --quiet --yes --prefix "$PWD/.tools/kubernetes" --override-channels --channel conda-forge \
	kubernetes-server=1.34 kubernetes-client=1.34 etcd
mkdir -p .tools/bin
ln -sf "${programs[@]/#/../kubernetes/bin/}" .tools/bin/
