package proc

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"slices"
	"syscall"
)

// sockDiagByFamily and these structs are those of sock_diag(7).
const sockDiagByFamily = 20

type diagRequest struct {
	Header           syscall.NlMsghdr
	Family, Protocol uint8
	_                [2]byte
	States           uint32
	_                [48]byte
}

type diagReply struct {
	Family  uint8
	_       [3]byte
	Port    [2]byte
	_       [2]byte
	Address [16]byte
	_       [40]byte
	UID     uint32
	Inode   uint32
}

func (r diagReply) listener() Listener {
	ip := netip.AddrFrom16(r.Address).Unmap()
	if r.Family == syscall.AF_INET {
		ip = netip.AddrFrom4([4]byte(r.Address[:4]))
	}
	return Listener{netip.AddrPortFrom(ip, binary.BigEndian.Uint16(r.Port[:])), uint64(r.Inode), r.UID}
}

func listenersFromNetlink() ([]Listener, error) {
	socket, err := syscall.Socket(syscall.AF_NETLINK, syscall.SOCK_RAW|syscall.SOCK_CLOEXEC, syscall.NETLINK_INET_DIAG)
	if err != nil {
		return nil, err
	}
	defer syscall.Close(socket)
	v4, err := dumpListeners(socket, syscall.AF_INET)
	if err != nil {
		return nil, err
	}
	v6, err := dumpListeners(socket, syscall.AF_INET6)
	return slices.Concat(v4, v6), err
}

func dumpListeners(socket int, family uint8) (listeners []Listener, err error) {
	request := diagRequest{Family: family, Protocol: syscall.IPPROTO_TCP, States: 1 << tcpListen}
	request.Header = syscall.NlMsghdr{
		Len: uint32(binary.Size(request)), Type: sockDiagByFamily, Flags: syscall.NLM_F_REQUEST | syscall.NLM_F_DUMP,
	}
	encoded, _ := binary.Append(nil, binary.NativeEndian, request) // It fails only on a type with no fixed size.
	if _, err := syscall.Write(socket, encoded); err != nil {
		return nil, err
	}
	const largestDatagram = 32 << 10
	buffer := make([]byte, largestDatagram)
	for {
		size, err := syscall.Read(socket, buffer)
		if err != nil {
			return nil, err
		}
		messages, err := syscall.ParseNetlinkMessage(buffer[:size])
		if err != nil {
			return nil, err
		}
		for _, message := range messages {
			if message.Header.Type != sockDiagByFamily {
				return listeners, errorIn(message)
			}
			var reply diagReply
			if err := binary.Read(bytes.NewReader(message.Data), binary.NativeEndian, &reply); err != nil {
				return nil, err
			}
			listeners = append(listeners, reply.listener())
		}
	}
}

// errorIn takes the message that ends a dump. It starts with a negated errno, or with 0.
func errorIn(last syscall.NetlinkMessage) error {
	var code int32
	if _, err := binary.Decode(last.Data, binary.NativeEndian, &code); err != nil || code == 0 {
		return err
	}
	return syscall.Errno(-code)
}
