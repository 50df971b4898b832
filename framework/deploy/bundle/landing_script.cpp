#include "framework/deploy/bundle/landing_script.hpp"

#include <faust/error.hpp>

#include "framework/deploy/programs.hpp"
#include "framework/formats/shell_words.hpp"
#include "framework/formats/text.hpp"

namespace faust::deploy {
namespace {

// Variables begin with an underscore, lest they change one that the login exported.
// `mv` is given the folder above, so that of two landings the second fails instead of nesting.
// Running the loader alone shows whether programs start there, at a tenth of the cost.
// `head` moves 8 KiB at a time, but not every `dd` can count bytes.
// GNU tar is a fifth faster with larger records, and other tars ignore TAR_OPTIONS.
constexpr std::string_view steps = R"sh(
exec 3>&2 2>&1
_draft=
say() { printf '\n%s %s\n' "$_mark" "$*"; }
has() { command -v "$1" >/dev/null 2>&1; }
tidy() { [ -z "$_draft" ] || rm -rf "$_draft"; _draft=; }
fail() { tidy; say failed "$@"; exit 1; }
runs() { [ -f "$1/complete" ] && "$1/$2" --version </dev/null >/dev/null; }
by_dd() { dd bs=65536 iflag=count_bytes,fullblock status=none count="$1"; }
take() { if by_dd 0 </dev/null 2>/dev/null; then by_dd "$1"; else head -c "$1"; fi; }
untar() { LC_ALL=C TAR_OPTIONS=-b120 tar -xmof - -C "$1"; }
unpack() {
  if [ "$1" = none ]; then untar "$2"; return; fi
  { "$1" -dc || mkdir "$_draft/damaged"; } | untar "$2"
}
receive() {
  for _tool in tar head mv rm; do has $_tool || fail tool $_tool; done
  [ "$3" = none ] || has "$3" || fail tool "$3"
  [ -n "$_fresh" ] || ! has find || find "$_folder/bundles" -maxdepth 1 -name '.landing-*' -mtime +0 \
    -exec rm -rf {} + </dev/null >/dev/null 2>&1
  _draft=$_folder/bundles/.$_mark
  mkdir -p "$_draft/$5" || fail folder
  say send "$1"
  take "$2" | unpack "$3" "$_draft/$5" || fail copy
  [ -f "$_draft/$5/complete" ] && [ ! -d "$_draft/damaged" ] || fail copy
  "$_draft/$5/lib/${6##*/}" --verify "$_draft/$5/lib/libc.so.6" </dev/null
  [ $? -le 2 ] || fail start
  [ -z "$_broken" ] || runs "$4/$5" "$6" 2>/dev/null || mv "$4/$5" "$_draft/broken"
  _said=$(mv "$_draft/$5" "$4/" 2>&1 </dev/null) || [ -f "$4/$5/$6" ] ||
    { printf '%s\n' "$_said"; fail folder; }
  tidy
}
trap 'tidy; exit 1' HUP INT PIPE TERM
say begun
_system=$(uname -sm) || fail tool uname
say system "$_system"
case $_system in Linux\ *) ;; *) exit 1 ;; esac

_mask=$(umask)
umask 077
case $_folder in /*) ;; *) _folder=${HOME:-$PWD}/$_folder ;; esac
say folder "$_folder"
_fresh=
[ -d "$_folder/bundles" ] || { _fresh=yes; mkdir -p "$_folder/bundles"; } || fail folder
[ -O "$_folder" ] && [ -O "$_folder/bundles" ] || fail owner
_has=
for _tool in gzip zstd; do has $_tool && _has="$_has $_tool"; done
[ -f "$_folder/postgres/bin/postgres" ] && _has="$_has postgres"
say has $_has

read -r _name _size _unpacker _store_size _store_unpacker || exit 1
_broken=
[ -e "$_folder/bundles/$_name" ] && _broken=perhaps
runs "$_folder/bundles/$_name" faust-agent 2>/dev/null ||
  receive agent "$_size" "$_unpacker" "$_folder/bundles" "$_name" faust-agent
_broken=
[ -z "$_store_size" ] ||
  receive store "$_store_size" "$_store_unpacker" "$_folder" postgres bin/postgres

umask "$_mask"
FAUST_HOME=$_folder
export FAUST_HOME
say starting
exec 2>&3 3>&-
set -- "$_folder/bundles/$_name/faust-agent" --gate
)sh";

std::string folder_expression(std::string folder) {
  if (folder.find_first_of(std::string_view("\n\0", 2)) != std::string::npos) {
    throw invalid_input("the folder " + formats::in_quotes(folder) +
                        " has a line end or a null in it; give the host another `folder`");
  }
  if (folder.empty()) return "${FAUST_HOME:-${XDG_STATE_HOME:-$HOME/.local/state}/faust}";
  while (folder.size() > 1 && folder.ends_with('/')) folder.pop_back();
  if (folder == "~") return "$HOME";
  if (folder.starts_with("~/")) return "$HOME/" + formats::quote_words({folder.substr(2)});
  return formats::quote_words({folder});
}

}  // namespace

std::string landing_script(const landing_plan& plan, const std::string& mark) {
  return "{ _mark=" + mark + "; _folder=" + folder_expression(plan.folder) + std::string(steps) +
         std::string(exec_with_functions) + "exit 1\n}\n";
}

}  // namespace faust::deploy
