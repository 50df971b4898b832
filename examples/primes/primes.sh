#!/bin/sh
# Counts the primes up to $1, in stretches of $2. After each it saves its state and exits with 85,
# so that it can go on from there, on any host.
set -eu
reached=1 count=0
[ ! -e state ] || read -r reached count <state

next=$((reached + $2 < $1 ? reached + $2 : $1))
count=$((count + $(seq $((reached + 1)) "$next" | factor | awk 'NF == 2' | wc -l)))
echo "$count up to $next, on $FAUST_HOST" >&2
if [ "$next" -eq "$1" ]; then
  echo "$count"
  exit
fi
echo "$next $count" >state
exit 85
