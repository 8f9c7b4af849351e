package index

import (
	"io/fs"
	"syscall"
	"time"
)

func identify(info fs.FileInfo) identity {
	st := info.Sys().(*syscall.Stat_t)
	return identity{st.Ino, time.Unix(st.Ctimespec.Unix()), st.Nlink > 1}
}
