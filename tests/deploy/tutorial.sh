# The steps of docs/tutorial.md on the installed packages. No systemd runs in a chroot, so each service is
# started by its unit's own command, as its unit's user.
# shellcheck shell=bash
set -euo pipefail

start() {
    local unit=/usr/lib/systemd/system/$1.service instance=${2:-} user command
    user=$(sed -n 's/^User=//p' "$unit")
    read -ra command < <(sed -n "s/%i/$instance/g; s/ \$CAMERA//; s/^ExecStart=//p" "$unit")
    [[ -z $instance ]] || sudo install -d -o "$user" -g "$user" -m 750 "/run/weldloop-$instance"
    sudo -u "$user" "${command[@]}" &
}

eventually() {
    for _ in {1..100}; do
        ! "$@" &>/dev/null || return 0
        sleep 0.3
    done
    "$@"
}

weldloop simulate melt-pool -o welds/
weldloop train melt-pool welds/ -o cell.model

start weldloop-server
start weldloop-trainer
eventually sudo test -e /var/lib/weldloop/operator.json
sudo install -o "$USER" -m 600 /var/lib/weldloop/operator.json ~/weldloop.json
export WELDLOOP_CREDENTIALS=~/weldloop.json
eventually weldloop data list
weldloop data import welds/
weldloop release publish cell.model

weldloop agent invite cell-1 predictor |
    sudo -u weldloop-edge weldloop-edge enrol --data /var/lib/weldloop-edge/predictor
port=$(shuf -i 20000-29999 -n 1)
sudo sed -i "s/^#modbus = .*/modbus = 127.0.0.1:$port/" /etc/weldloop/predictor.conf
start weldloop-edge@ predictor
eventually sudo test -S /run/weldloop-predictor/socket
sudo -u weldloop-edge weldloop-edge doctor --data /var/lib/weldloop-edge/predictor

mbpoll -0 -p "$port" -r 100 127.0.0.1 1 0 0 17 >/dev/null
weld=$(find welds -name '*.csv' | sort | head -n 1)
while read -r line; do echo "$line" && sleep 0.01; done <"$weld" |
    sudo -u weldloop-edge socat - /run/weldloop-predictor/socket | tail -n 1 &
is_valid() { mbpoll -0 -1 -p "$port" -r 2 127.0.0.1 | grep -E '^\[2\]:\s+1$'; }
eventually is_valid
wait $!
weldloop doctor
