function __faust_candidates
    set -l begun (commandline -ct)
    faust --complete (commandline -opc)[2..] "$begun" 2>/dev/null | string match -r '.+'
end
complete -c faust -n '__faust_candidates >/dev/null' -f -a '(__faust_candidates)'
