package streams

// The module knows no processes, so it asks its host. wasm/files.ts is the other half.

//go:wasmimport files process_id
func hostProcessID() int32

//go:wasmimport files is_running
func hostIsRunning(pid int32) bool

func processID() int { return int(hostProcessID()) }

func isRunning(pid int) bool { return hostIsRunning(int32(pid)) }
