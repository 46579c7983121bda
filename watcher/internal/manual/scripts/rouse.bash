# shellcheck shell=bash
# Completion for rouse, which knows the answers itself.
_rouse() {
	local words answers line=${COMP_LINE:0:COMP_POINT}
	# COMP_WORDS would be split at each = and : too.
	read -ra words <<<"$line"
	[[ $line == *[[:space:]] ]] && words+=("")
	mapfile -t answers < <("${1/#\~/$HOME}" complete -- "${words[@]:1}" 2>/dev/null)
	COMPREPLY=()
	case ${answers[0]-} in
	:files) compopt -o default ;;
	:dirs) compopt -o dirnames ;;
	*) COMPREPLY=("${answers[@]%%$'\t'*}") ;;
	esac
}
complete -F _rouse rouse
