#!/usr/bin/env bash
# Starts agentd, edits its file three times, and shows what each SIGHUP does. It needs no model.
# Usage: examples/reload.sh [AGENTD]
set -euo pipefail

folder=$(mktemp -d)
config=$folder/agent.json
echo '{"model": "small"}' >"$config"

coproc daemon {
    exec "${1:-agentd}" --config "$config" --log-format text \
        --mode schedule --interval 1h --instruction "Say hello." --intelligence http://127.0.0.1:11434 2>&1
}
pid=$!
exec {log}<&"${daemon[0]}"
trap 'kill "$pid"; wait "$pid"; rm -r "$folder"' EXIT

# Prints the daemon's log up to the first line that matches $1.
show_until() {
    while read -r -u "$log" line; do
        echo "  ${line%% limits=*}"
        [[ $line =~ $1 ]] && return
    done
    return 1
}

reload_with() {
    printf '\n%s\n' "$1: $2"
    echo "$2" >"$config"
    kill -HUP "$pid"
    show_until 'config\.reload(ed|_rejected)'
}

show_until proc.ready
reload_with "A new model is applied" '{"model": "large"}'
reload_with "A typo is rejected, and the old config stays" '{"model": "huge", "max_token": 5}'
reload_with "A restart-only key is rejected" '{"model": "huge", "run_id": "other"}'
