package store_test

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/chatkeep/chatkeep/internal/storetest"
)

// The test runs itself again in a namespace where it may mount a small file system.
func TestAClosedStoreOpensAndPurgesOnARealDiskWithNoByteLeft(t *testing.T) {
	const inside = "CHATKEEP_TEST_IN_NAMESPACE"
	if os.Getenv(inside) == "" {
		again := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v")
		again.Env = append(os.Environ(), inside+"=1")
		again.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		output, err := again.CombinedOutput()
		if _, ran := errors.AsType[*exec.ExitError](err); ran {
			t.Fatalf("%s", output)
		} else if err != nil || bytes.Contains(output, []byte("--- SKIP")) {
			t.Skipf("this machine lets no test mount a file system: %v %s", err, output)
		}
		return
	}
	folder := t.TempDir()
	if err := syscall.Mount("none", folder, "tmpfs", 0, "size=16m"); err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { must(0, syscall.Unmount(folder, syscall.MNT_DETACH)) })
	path := filepath.Join(folder, "a b?#%&.db")
	run := func(use func(*storetest.Store)) {
		must(0, try(func(r *trial) { use(storetest.Open(r, path)) }))
		rest := must(os.CreateTemp(folder, "other"))
		equal(t, errors.Is(errOf(rest.Write(make([]byte, 16*mib))), syscall.ENOSPC), true)
		must(0, rest.Close())
	}
	run(func(s *storetest.Store) {
		s.Chat("kept", "a b")
		s.Chat("large", "c="+secret)
		fillUp(t, s, "large")
	})
	reserve := must(os.Stat(path + "-reserve")).Size()
	run(func(s *storetest.Store) { equal(t, s.Live("kept"), "a b") })
	equal(t, must(os.Stat(path+"-reserve")).Size(), reserve) // reading does not wear it down
	run(func(s *storetest.Store) {
		staysFull(t, s)
		must(s.DeleteSession("large"))
		must(0, s.Purge("large"))
		s.Chat("new", "d")
	})
	equal(t, bytes.Contains(must(os.ReadFile(path)), []byte(secret)), false)
}
