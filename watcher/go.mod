module rouse/watcher

go 1.26.0

require rouse/daemon v0.0.0

replace rouse/daemon => ../daemon
