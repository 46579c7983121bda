// Package service tests rouse as it is installed: from a package or a clone, and
// under a real `systemd --user`. Each test is an unprivileged user of one
// make-believe host, which exists only in the namespaces of the run.
package service
