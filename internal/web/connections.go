package web

import (
	"container/list"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
)

// LimitConnections returns an http.Server's ConnState, which keeps its connections to a limit by closing the one that has been
// idle longest or, if none is idle, the oldest request. To stop accepting instead would leave a scrape waiting behind them all.
func LimitConnections(limit int) func(net.Conn, http.ConnState) {
	open := &connections{limit: limit, places: map[net.Conn]*list.Element{}}
	return open.changed
}

type connections struct {
	limit int

	mu sync.Mutex
	// idle and active have the longest in that state first. A connection is idle until a request's whole header has come.
	idle, active list.List
	places       map[net.Conn]*list.Element
}

func (c *connections) changed(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	wasOpen := c.forget(conn)
	switch {
	case state == http.StateNew:
		if len(c.places) >= c.limit {
			c.closeOne()
		}
		c.places[conn] = c.idle.PushBack(conn)
	case wasOpen && state == http.StateIdle:
		c.places[conn] = c.idle.PushBack(conn)
	case wasOpen && state == http.StateActive:
		c.places[conn] = c.active.PushBack(conn)
	}
}

func (c *connections) forget(conn net.Conn) (wasOpen bool) {
	place, wasOpen := c.places[conn]
	if wasOpen {
		// A list ignores an element of another.
		c.idle.Remove(place)
		c.active.Remove(place)
		delete(c.places, conn)
	}
	return wasOpen
}

func (c *connections) closeOne() {
	oldest := c.idle.Front()
	if oldest == nil {
		oldest = c.active.Front()
	}
	conn := oldest.Value.(net.Conn)
	c.forget(conn)
	// TLS would first try to say goodbye, which can block.
	if secured, isTLS := conn.(*tls.Conn); isTLS {
		conn = secured.NetConn()
	}
	conn.Close()
}
