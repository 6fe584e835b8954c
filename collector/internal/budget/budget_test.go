package budget

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"
)

// fleet has an account for each page size, which costs as many bytes.
type fleet struct {
	budget   *Budget
	accounts []*Account
	served   []bool
}

func newFleet(limit int64, targets int) *fleet {
	f := &fleet{budget: New(), served: make([]bool, targets)}
	f.budget.SetLimit(limit)
	for i := range targets {
		f.accounts = append(f.accounts, f.budget.Open(func(Exceeded) { f.served[i] = false }))
	}
	return f
}

// scrape reads a page of unannounced length, a piece at a time.
func (f *fleet) scrape(target int, size int64) {
	for soFar := int64(1); soFar < size; soFar *= 2 {
		if f.accounts[target].Grow(soFar, soFar) != nil {
			f.served[target] = false
			return
		}
	}
	f.served[target] = f.accounts[target].Set(size, size) == nil
}

func TestTheLargestPagesAreRefusedInAnyOrder(t *testing.T) {
	sizes := []int64{10, 10, 100, 200, 400, 800}
	want := []bool{true, true, true, true, true, false}
	random := rand.New(rand.NewPCG(12, 12))
	for range 200 {
		f := newFleet(1000, len(sizes))
		// The first round learns the sizes. From the second the outcome must be right, and stay so.
		for round := range 4 {
			order := random.Perm(len(sizes))
			for _, target := range order {
				if f.scrape(target, sizes[target]); f.budget.used > f.budget.limit {
					t.Fatalf("%d bytes are held", f.budget.used)
				}
			}
			if round > 0 && !slices.Equal(f.served, want) {
				t.Fatalf("round %d in the order %v: served %v", round, order, f.served)
			}
		}
	}
}

func TestPagesOfAboutOneSizeDoNotTakeTurns(t *testing.T) {
	f := newFleet(1000, 3)
	for round := range int64(5) {
		for target := range 3 {
			if f.accounts[target].Set(400+round, 400+round-int64(target)) == nil {
				f.served[target] = true
			}
		}
		if !slices.Equal(f.served, []bool{true, true, false}) {
			t.Fatalf("round %d: served %v", round, f.served)
		}
	}
}

func TestMemoryThatIsGivenBackServesAnother(t *testing.T) {
	f := newFleet(1000, 2)
	f.scrape(0, 600)
	if f.accounts[1].Set(600, 600) == nil {
		t.Fatal("both fit")
	}
	f.accounts[0].Shrink(0)
	if f.scrape(1, 600); !f.served[1] || len(f.budget.holders) != 1 {
		t.Errorf("served %v, with %d holders", f.served, len(f.budget.holders))
	}
}

func TestAServedPageThatGrowsALittleOutlastsOneThatIsTriedAgain(t *testing.T) {
	f := newFleet(1000, 2)
	f.scrape(0, 600)
	if f.accounts[1].Set(600, 600) == nil || f.accounts[1].Grow(400, 400) != nil {
		t.Fatal("the second page should be refused whole, and its start should fit")
	}
	if err := f.accounts[0].Set(601, 601); err != nil {
		t.Error(err)
	}
}

func TestASmallPageThatTakesMuchMemoryGivesWayFirst(t *testing.T) {
	f := newFleet(1000, 2)
	if f.accounts[0].Set(900, 10) != nil || f.accounts[1].Set(200, 100) != nil || len(f.budget.holders) != 1 {
		t.Errorf("the usual page was refused, or both fit")
	}
}

func TestAUsualPageNeverWaitsForALargerOne(t *testing.T) {
	account := newFleet(1000, 1).accounts[0]
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for _, busySize := range []int{mediumPage, largePage} {
		account.Map(t.Context(), busySize, func() {
			if usual, another := account.Parse(ended, mediumPage-1, func() {}), account.Parse(ended, busySize, func() {}); !usual || another {
				t.Errorf("beside a page of %d bytes, a usual one ran: %v; another such ran: %v", busySize, usual, another)
			}
		})
	}
}

func TestPagesGiveWayToWhatIsReserved(t *testing.T) {
	f := newFleet(100, 1)
	for _, step := range []struct {
		reserve int64
		served  bool
	}{{0, true}, {50, false}, {-50, true}} {
		f.budget.Reserve(step.reserve)
		if f.scrape(0, 60); f.served[0] != step.served {
			t.Errorf("after reserving %d, served is %v", step.reserve, f.served[0])
		}
	}
}
