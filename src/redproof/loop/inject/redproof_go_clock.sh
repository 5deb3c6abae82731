# Run a command whose Go programs see the wall clock moved by $REDPROOF_GO_SHIFT seconds.
#
# Go asks the kernel for the time, past any preloaded library, so its `time` package is built from
# an overlay. The shift is read at start-up, so that Go's cache serves every date with one build.
set -e
source="$(go env GOROOT)/src/time"
folder="$REDPROOF_RUN/go-clock"
mkdir -p "$folder"
sed -E 's/sec, nsec, mono := (now|runtimeNow)\(\)/&; sec += redproofShift/' \
    "$source/time.go" >"$folder/time.go"
cat >"$folder/shift.go" <<'END'
package time

import "syscall"

var redproofShift = func() int64 {
	text, _ := syscall.Getenv("REDPROOF_GO_SHIFT")
	run, _ := syscall.Getenv("REDPROOF_RUN")
	seconds, err := atoi(text)
	if err == nil {
		syscall.Mkdir(run+"/go-clock/set", 0700)
	}
	return int64(seconds)
}()
END
grep -q redproofShift "$folder/time.go"
printf '{"Replace": {"%s/time.go": "%s/time.go", "%s/redproof.go": "%s/shift.go"}}' \
    "$source" "$folder" "$source" "$folder" >"$folder/overlay.json"
# Go would otherwise answer with the result that it cached on another date.
GOFLAGS="$(go env GOFLAGS) -overlay=$folder/overlay.json -count=1" exec "$@"
