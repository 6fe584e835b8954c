// Package budget shares one amount of memory among the pages of all targets. Past it, the largest page gives way.
package budget

import (
	"fmt"
	"sync"
)

// usualGrowth is how many times its size a usual page takes at most, with all that is made of it.
const usualGrowth = 4

// Exceeded is why a page is refused.
type Exceeded struct{ Limit int64 }

func (e Exceeded) Error() string {
	return fmt.Sprintf("the pages of all targets together are over the memory budget, which is %d MiB, and this target's page is the largest", e.Limit>>20)
}

// Budget is safe for concurrent use.
type Budget struct {
	mu          sync.Mutex
	limit, used int64
	// holders are the accounts that hold any memory.
	holders map[*Account]struct{}
	lanes   *lanes
}

// Account is one target's part of the budget.
type Account struct {
	budget *Budget
	evict  func(Exceeded)
	used   int64
	// pageSize ranks the account. It outlasts a refusal, so that a page which was too large does not push out smaller ones as it is read again.
	pageSize int64
	// served is set while the account holds a whole page, and not only one that is being read.
	served bool
}

// New returns a budget that has no room until SetLimit is called.
func New() *Budget { return &Budget{holders: map[*Account]struct{}{}, lanes: newLanes()} }

// SetLimit takes effect when an account next grows.
func (b *Budget) SetLimit(bytes int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.limit = bytes
}

// Reserve takes memory that is no page's and never gives way, or with a negative number gives it back.
func (b *Budget) Reserve(bytes int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used += bytes
}

// Open returns an empty account. evict is called, with no lock held, when its memory has been given to a smaller page.
func (b *Budget) Open(evict func(Exceeded)) *Account { return &Account{budget: b, evict: evict} }

// Another opens one more account in the same budget.
func (a *Account) Another(evict func(Exceeded)) *Account { return a.budget.Open(evict) }

// Grow makes the account hold at least this many bytes, for a page that is being read and has at least this size.
func (a *Account) Grow(bytes, pageSize int64) error {
	a.budget.mu.Lock()
	bytes, pageSize = max(bytes, a.used), max(pageSize, a.pageSize)
	a.budget.mu.Unlock()
	return a.resize(bytes, pageSize, false)
}

// Add makes the account hold more, until the next Set or Shrink.
func (a *Account) Add(bytes int64) error {
	a.budget.mu.Lock()
	bytes, pageSize := a.used+bytes, a.pageSize
	a.budget.mu.Unlock()
	return a.resize(bytes, pageSize, false)
}

// Set makes the account hold this many bytes for a page of this size. If that fails, it holds nothing.
func (a *Account) Set(bytes, pageSize int64) error { return a.resize(bytes, pageSize, true) }

func (a *Account) resize(bytes, pageSize int64, whole bool) error {
	b := a.budget
	b.mu.Lock()
	exceeded, evicted := Exceeded{b.limit}, []*Account(nil)
	// A page that takes far more memory than its size must not pass for small, and push out usual ones.
	a.pageSize = max(pageSize, bytes/usualGrowth)
	a.hold(bytes)
	for b.used > b.limit && a.used > 0 {
		largest := a.largestHolder()
		largest.hold(0)
		if largest != a {
			evicted = append(evicted, largest)
		}
	}
	refused := a.used < bytes
	a.served = a.used > 0 && (a.served || whole)
	b.mu.Unlock()

	for _, other := range evicted {
		other.evict(exceeded)
	}
	if refused {
		return exceeded
	}
	return nil
}

// Shrink gives back what the account holds beyond this many bytes.
func (a *Account) Shrink(bytes int64) {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	a.hold(min(bytes, a.used))
}

func (a *Account) hold(bytes int64) {
	b := a.budget
	b.used += bytes - a.used
	a.used = bytes
	if bytes > 0 {
		b.holders[a] = struct{}{}
	} else {
		delete(b.holders, a)
		a.served = false
	}
}

// largestHolder is the account that must give way for this one to grow, which may be itself.
func (a *Account) largestHolder() *Account {
	largest := a
	for other := range a.budget.holders {
		if other.rank() > largest.rank() {
			largest = other
		}
	}
	return largest
}

// rank is the page's size, less a little for one that is being served. Pages of about one size would otherwise push each other out in turn.
func (a *Account) rank() int64 {
	if a.served {
		return a.pageSize - a.pageSize/16
	}
	return a.pageSize
}
