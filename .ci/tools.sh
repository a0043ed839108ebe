# shellcheck shell=bash disable=SC2154,SC2034
# Sourced by .ci/run, with $root and $scratch set: installs what the checks need, and runs PostgreSQL.

as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo)

missing=()
# DAViCal runs under PHP's own server. Naming php-cgi keeps Apache from being installed and started for it.
for package in chromium curl davical firefox-esr fonts-inter lua-check php-cgi postgresql shellcheck; do
  dpkg --status "$package" >/dev/null 2>&1 || missing+=("$package")
done
if [ "${#missing[@]}" -gt 0 ]; then
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${missing[@]}" >/dev/null
fi

# Debian's Node is too old for the conformance suite, and its docker-compose for the compose files.
[ -x target/tools/bin/ntfy ] ||
  micromamba create --quiet --yes --prefix "$root/target/tools" --channel conda-forge 'nodejs>=22.18' docker-compose actionlint mailpit ntfy
python3 -m venv target/venv
target/venv/bin/pip install --quiet --disable-pip-version-check -r bench/requirements.txt
export PATH="$root/target/venv/bin:$root/target/tools/bin:$PATH"
npm ci --silent

# PostgreSQL refuses to run as root.
as_postgres() {
  local programs=(/usr/lib/postgresql/*/bin) user=()
  [ "$(id -u)" != 0 ] || user=(runuser --user postgres --)
  (cd / && "${user[@]}" "${programs[-1]}/$1" "${@:2}")
}

start_postgres() {
  local port
  port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
  mkdir "$scratch/postgres"
  [ "$(id -u)" != 0 ] || chown postgres "$scratch/postgres"
  as_postgres initdb --auth=trust --username=postgres --encoding=UTF8 "$scratch/postgres" >/dev/null
  as_postgres pg_ctl start --wait --pgdata="$scratch/postgres" --log="$scratch/postgres/log" \
    --options="-p $port -k '' -c listen_addresses=127.0.0.1 -c max_connections=400"
  postgres_url=postgres://postgres@127.0.0.1:$port/postgres
}

stop_postgres() {
  [ ! -f "$scratch/postgres/postmaster.pid" ] || as_postgres pg_ctl stop --mode=immediate --pgdata="$scratch/postgres"
}
