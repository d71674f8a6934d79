# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# Completion for ibaddr(8).

_ibaddr() {
	local cur=${COMP_WORDS[COMP_CWORD]} prev=${COMP_WORDS[COMP_CWORD - 1]}
	local word words=() offer=()

	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		[[ $word == -?* ]] || words+=("$word")
	done

	case ${#words[@]},${words[0]-},$prev in
	0,*) offer=(resolve check doctor pending failures monitor stats help -j --json -a --all --version) ;;
	1,stats,*) offer=(prometheus) ;;
	1,failures,*) offer=(since) ;;
	1,resolve,*) mapfile -t offer < <(compgen -A hostname) ;;
	1,check,*)
		compopt -o filenames 2>/dev/null
		mapfile -t offer < <(compgen -f -- "$cur")
		;;
	*,dev | *,rails)
		for word in /sys/class/{net,infiniband}/*; do
			[[ ! -d $word ]] || offer+=("${word##*/}")
		done
		;;
	*,echo) offer=(on off) ;;
	*,from | *,gid | *,timeout | *,names | *,peers) ;;
	*,doctor,*) offer=(dev peers) ;;
	*,resolve,*) offer=(from dev gid timeout) ;;
	*,check,*) offer=(from dev gid timeout names rails echo) ;;
	esac

	# Not compgen -W, which would expand whatever a name holds.
	COMPREPLY=()
	for word in "${offer[@]}"; do
		[[ $word != "$cur"* ]] || COMPREPLY+=("$word")
	done
}

complete -F _ibaddr ibaddr
