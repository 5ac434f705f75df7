#!/usr/bin/env bash
# Has each file of deploy/ checked by the program that will read it. Nothing is deployed.
# shellcheck source=tests/deploy/common.sh
source "$(dirname "$0")/common.sh"
deploy=$root/deploy

tools=$root/build/deploy-tools
[[ -x $tools/bin/promtool ]] ||
    micromamba create -y -q -p "$tools" -c conda-forge docker-compose kubernetes-server kubernetes-client etcd prometheus
PATH=$tools/bin:$PATH

say "systemd"
units=$work/units
mkdir -p "$units"/{weldloop-{edge@,edge@thermal,server,trainer}.service.d,bin}
for unit in weldloop-{edge@,server,trainer}.service; do
    sed "s|^ExecStart=|&$units/bin/|" "$deploy/systemd/$unit" >"$units/$unit"
    cp "$deploy/systemd/hardening.conf" "$units/$unit.d/"
    cp /bin/true "$units/bin/${unit%%[@.]*}"
done
cp "$deploy/systemd/ports.conf" "$units/weldloop-edge@.service.d/"
cp "$deploy/systemd/thermal.conf" "$units/weldloop-edge@thermal.service.d/"
for unit in weldloop-{edge@predictor,edge@thermal,server,trainer}.service; do
    # It only warns of a key that it does not know, so any output counts.
    complaints=$(SYSTEMD_UNIT_PATH=$units: systemd-analyze verify --man=no "$unit" 2>&1) || true
    [[ -z $complaints ]] || { echo "$complaints" && exit 1; }
    SYSTEMD_UNIT_PATH=$units: systemd-analyze security --offline=true --threshold=20 "$unit" | tail -n 1
done

say "Prometheus"
promtool check config --syntax-only "$deploy/prometheus/prometheus.yml"
promtool check rules "$deploy/prometheus/alerts.yml"
promtool test rules "$root/tests/deploy/alerts_test.yml"

say "Compose"
POSTGRES_PASSWORD=secret WELDLOOP_URL=https://weldloop.example:8443 \
    docker-compose --file "$deploy/container/compose.yaml" config --services

say "Kubernetes"
free_port() {
    local port
    for port in $(shuf -i 20000-29999 -n 50); do
        grep -qi ":$(printf %04x "$port") " /proc/net/tcp || break
    done
    echo "$port"
}
store=http://127.0.0.1:$(free_port)
port=$(free_port)
etcd --data-dir "$work/etcd" --listen-client-urls "$store" --advertise-client-urls "$store" \
    --listen-peer-urls "http://127.0.0.1:$(free_port)" &>"$work/etcd.log" &
started+=($!)
openssl genrsa -out "$work/accounts.key" 2>/dev/null
token=$(openssl rand -hex 16)
echo "$token,checker,1,system:masters" >"$work/tokens.csv"
kube-apiserver --etcd-servers "$store" --bind-address 127.0.0.1 --secure-port "$port" --cert-dir "$work/tls" \
    --advertise-address 127.0.0.1 --endpoint-reconciler-type none --token-auth-file "$work/tokens.csv" \
    --service-cluster-ip-range 10.0.0.0/24 --service-account-issuer https://localhost \
    --service-account-{key,signing-key}-file="$work/accounts.key" &>"$work/kubernetes.log" &
started+=($!)
kube() {
    kubectl --kubeconfig /dev/null --cache-dir "$work/cache" --server "https://127.0.0.1:$port" --token "$token" \
        --certificate-authority "$work/tls/apiserver.crt" --warnings-as-errors "$@"
}
for _ in {1..120}; do
    ! kube get --raw /readyz &>/dev/null || break
    sleep 1
done
kube apply --filename "$deploy/kubernetes/cpu/namespace.yaml"
for variant in cpu gpu; do
    kube apply --dry-run=server --validate=strict --kustomize "$deploy/kubernetes/$variant"
done
say "All were accepted."
