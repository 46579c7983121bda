#compdef rouse
# Completion for rouse, which knows the answers itself.
_rouse() {
	local -a answers
	answers=(${(f)"$(${~words[1]} complete -- "${(@)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})
	compset -P '--[^=]#='
	case $answers[1] in
	:files) _files ;;
	:dirs) _files -/ ;;
	*)
		answers=("${(@)answers/$'\t'/:}")
		_describe rouse answers
		;;
	esac
}

if [[ $funcstack[1] == _rouse ]]; then
	_rouse "$@"
else
	compdef _rouse rouse
fi
