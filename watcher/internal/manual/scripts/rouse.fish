# Completion for rouse, which knows the answers itself.
function __rouse_complete
    set -l words (commandline -opc)
    set -l partial (commandline -ct)
    set -l answers (rouse complete -- $words[2..-1] "$partial" 2>/dev/null)
    set -l flag (string match -r -- '^--[^=]*=' "$partial")
    set -l rest (string replace -r -- '^--[^=]*=' '' "$partial")
    switch "$answers[1]"
        case :files
            set answers (__fish_complete_path "$rest")
        case :dirs
            set answers (__fish_complete_directories "$rest")
    end
    for answer in $answers
        printf '%s%s\n' "$flag" $answer
    end
end

complete -c rouse -f -a '(__rouse_complete)'
