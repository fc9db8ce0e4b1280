# Reads a profile with uncompressed names, and prints the instructions and the calls to the core for
# one message. It counts all threads, but not count_messages, the null core, or what that calls.

function is_core(path)
{
	return path ~ /\/libnull-fi\.so$/
}

/^ob=/ { object = callee = substr($0, 4) }

/^cob=/ { callee = substr($0, 5) }

/^calls=/ {
	calls = substr($1, 7)
	getline # the cost of the callee and all below it
	if (is_core(callee) && !is_core(object)) {
		instructions -= $2
		core_calls += calls
	}
	callee = object
	next
}

/^[0-9+*-]/ && object !~ /\/count_messages$/ { instructions += $2 }

END { print instructions / messages, core_calls / messages }
