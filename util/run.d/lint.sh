# shellcheck shell=bash
# SPDX-License-Identifier: BSD-2-Clause
# util/run lint: format, static analysis, and the rules of the tree's structure.

source "$(dirname "$0")/results.sh"

stages=(tidy format shell flake8 mypy exports header layers)
places=(.ci fabtests include man packaging prov tests util)

files() {
	find "${places[@]}" -type f "$@" | sort
}

scripts() {
	files -name '*.sh'
	files ! -name '*.*' -exec grep -lE '^#!.*sh$' {} + || true
}

python_files() {
	files -name '*.py'
	files ! -name '*.*' -exec grep -lE '^#!.*python' {} + || true
}

# Tests need no type annotations, and the Spack recipe's names exist only inside Spack.
python_sources() {
	python_files | grep -vE '^(\./)?((fab)?tests|packaging)/' || true
}

# Narrows the checks to those that read the given files and directories.
choose_places() {
	local named
	named=$(realpath -e --relative-to "$root" "$@")
	mapfile -t places <<<"$named"
	cd "$root" || exit
	stages=()
	[[ ! $(files -name '*.c') ]] || stages+=(tidy)
	[[ ! $(files -name '*.[ch]') ]] || stages+=(format)
	[[ ! $(scripts) ]] || stages+=(shell)
	[[ ! $(python_files) ]] || stages+=(flake8)
	[[ ! $(python_sources) ]] || stages+=(mypy)
	((${#stages[@]})) || die "there is no C and no script in $*"
}

lint_format() {
	check clang-format xargs clang-format --dry-run --Werror < <(files -name '*.[ch]')
}

# A hash of all that clang-tidy's verdict on a file depends on: its version and settings, the
# compiler's arguments, and the text of the file and of every header that it includes.
tidy_inputs() (
	set -o pipefail
	command=$(grep -m 1 -F -- " -c ../$1" build-lint/tidy/commands) && cd build-lint &&
		{ cat tidy/settings - <<<"$command" && eval "${command%% -MD *} -w -E -frewrite-includes ../$1"; } |
		b2sum -l 256 | cut -d ' ' -f 1
)

# The analysis takes a quarter of CI's time, so a file that has passed with the same inputs is left out.
tidy_file() {
	local output inputs
	inputs=$(tidy_inputs "$1") || inputs=
	[[ ! $inputs || ! -e $tidy_passed/$inputs ]] || return 0
	if output=$(clang-tidy --quiet -p build-lint/tidy "$1" 2>&1); then
		[[ ! $inputs ]] || : >"$tidy_passed/$inputs"
		return
	fi
	# The path that leads to a finding can fill several screens.
	grep -A 2 ': error: ' <<<"$output" || echo "$output"
	echo "in full: clang-tidy -p build-lint $1"
	return 1
}

lint_tidy() {
	# A file that several programs share is analysed once.
	mkdir -p build-lint/tidy
	jq 'unique_by(.file)' build-lint/compile_commands.json >build-lint/tidy/compile_commands.json
	jq -r '.[].command' build-lint/tidy/compile_commands.json >build-lint/tidy/commands
	clang-tidy --version | cat - .clang-tidy >build-lint/tidy/settings
	export tidy_passed=${XDG_CACHE_HOME:-$HOME/.cache}/ofi_weft/tidy
	mkdir -p "$tidy_passed"
	export -f tidy_file tidy_inputs
	# With its heap in huge pages, the analyser needs a tenth less time.
	export GLIBC_TUNABLES=glibc.malloc.hugetlb=1
	# shellcheck disable=SC2016 # the inner shell expands it
	check clang-tidy xargs -n 1 -P "$(nproc)" bash -c 'tidy_file "$0"' < <(files -name '*.c')
}

lint_shell() {
	check shellcheck xargs shellcheck < <(scripts)
}

lint_flake8() {
	check flake8 xargs flake8 < <(python_files)
}

lint_mypy() {
	check "mypy --strict" xargs mypy --strict --scripts-are-modules < <(python_sources)
}

lint_exports() {
	compile build-lint libweft-fi.so
	check "the plug-in exports only fi_prov_ini" \
		diff <(echo fi_prov_ini) <(nm -D --defined-only -j build-lint/libweft-fi.so)
}

lint_header() {
	local header strict=(-fsyntax-only -Wall -Wextra -Werror)
	for header in include/rdma/*.h; do
		check "$header stands alone in C" gcc -std=gnu99 "${strict[@]}" -x c "$header"
		check "$header stands alone in C++" clang "${strict[@]}" -x c++ "$header"
	done
}

# A file may include headers of its own directory, and of those with a lower rank.
includes_point_down() {
	grep -rnE '^#\s*include\s+"' prov --include '*.[ch]' | awk -F '[:"]' '
		function directory(path, parts, n) {
			n = split(path, parts, "/")
			return parts[n - 1]
		}
		BEGIN {
			n = split("util diag config wire,gpu discovery,storage,matching transport core,self,shm,flow " \
				"worker peer protocol receive look progress send api", tiers, " ")
			for (tier = 1; tier <= n; tier++)
				for (i = split(tiers[tier], names, ","); i; i--)
					rank[names[i]] = tier
		}
		{ from = directory($1); to = $4 ~ /\// ? directory($4) : from }
		!(from in rank) || !(to in rank) || (from != to && rank[to] >= rank[from]) {
			print $1 ":" $2 ": " from " may not include " $4
			wrong++
		}
		END { exit wrong > 0 }'
}

lint_layers() {
	check "includes in prov point one way" includes_point_down
	check "a transport's headers are its own" diff /dev/null <(
		grep -rnE '^#\s*include\s+"transport/[^"]*/' prov |
			grep -vE '^prov/weft/(transport/[^/]*/).*"\1')
	check "no two files in prov share a name" \
		diff /dev/null <(find prov -type f -printf '%f\n' | sort | uniq -d)
}

if [[ -e ${1:-} ]]; then
	choose_places "$@"
else
	choose_stages "$@"
fi
need build mpi tests fuzz lint
cd "$root" || exit
if [[ " ${stages[*]} " =~ \ (tidy|exports)\  ]]; then
	# With -Werror in the commands, clang-tidy also reports clang's own warnings.
	CC=clang configure build-lint -Dwerror=true -Dtests=enabled -Dchecks=enabled -Dbuildtype=plain
fi
run_stages lint 2
