package proc

import (
	"encoding/binary"
	"net"
	"net/http"
	"net/netip"

	"golang.org/x/sys/unix"
)

// socketID, socketQuestion and socketAnswer are those of sock_diag(7). Ports and addresses are big-endian.
type socketID struct {
	FromPort, ToPort [2]byte
	From, To         [16]byte
	Interface        uint32
	Cookie           uint64
}

type socketQuestion struct {
	Header           unix.NlMsghdr
	Family, Protocol uint8
	_                uint16
	States           uint32
	ID               socketID
}

type socketAnswer struct {
	Header   unix.NlMsghdr
	_, State uint8
	_        uint16
	ID       socketID
	_        [3]uint32
	User     uint32
}

// Sender says which user of this machine sent a request. It asks the kernel for that one socket, since reading
// /proc/net/tcp takes milliseconds. A closed socket is shown as root's, so its user is -1.
func Sender(r *http.Request) (user int, known bool) {
	client, err := netip.ParseAddrPort(r.RemoteAddr)
	server, isTCP := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	if err != nil || !isTCP {
		return 0, false
	}
	switch answer, err := askKernel(questionAbout(client, server.AddrPort())); {
	case err != nil || answer.Header.Type != unix.SOCK_DIAG_BY_FAMILY:
		return 0, false
	case answer.State != unix.BPF_TCP_ESTABLISHED:
		return -1, true
	default:
		return int(answer.User), true
	}
}

func questionAbout(from, to netip.AddrPort) socketQuestion {
	const anyCookie = ^uint64(0)
	q := socketQuestion{Family: unix.AF_INET6, Protocol: unix.IPPROTO_TCP, ID: socketID{Cookie: anyCookie}}
	q.Header = unix.NlMsghdr{Len: uint32(binary.Size(q)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	if from.Addr().Is4() {
		q.Family = unix.AF_INET
	}
	copy(q.ID.From[:], from.Addr().AsSlice())
	copy(q.ID.To[:], to.Addr().Unmap().AsSlice())
	binary.BigEndian.PutUint16(q.ID.FromPort[:], from.Port())
	binary.BigEndian.PutUint16(q.ID.ToPort[:], to.Port())
	return q
}

func askKernel(question socketQuestion) (answer socketAnswer, err error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return answer, err
	}
	defer func() { _ = unix.Close(fd) }()
	message, err := binary.Append(nil, binary.NativeEndian, question)
	if err == nil {
		_, err = unix.Write(fd, message)
	}
	reply := make([]byte, binary.Size(answer))
	if err == nil {
		_, err = unix.Read(fd, reply)
	}
	if err == nil {
		_, err = binary.Decode(reply, binary.NativeEndian, &answer)
	}
	return answer, err
}
