package launch

import "slices"

// Server is one endpoint, with the launch that it is part of.
type Server struct {
	Launch
	Endpoint
}

// Servers lists the endpoints of a launch.
func (l Launch) Servers() (servers []Server) {
	for _, endpoint := range l.Endpoints {
		servers = append(servers, Server{l, endpoint})
	}
	return servers
}

// ServersOn is for a port that the user has named. If the launch has it, that stands for all its servers. If not, there are none.
func (l Launch) ServersOn(port uint16) []Server {
	servers := l.Servers()
	i := slices.IndexFunc(servers, func(s Server) bool { return slices.Contains(s.Ports, port) })
	if i < 0 {
		return nil
	}
	named := servers[i]
	named.Ports, named.PortGiven = []uint16{port}, true
	return slices.Insert(slices.Delete(servers, i, i+1), 0, named)
}

// BehindPort is for a port that the user has named and the launch does not have, such as a proxy's.
func (l Launch) BehindPort(port uint16) Server {
	return Server{l, Endpoint{Ports: []uint16{port}, PortGiven: true}}
}
