package testbed

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// Completion is a request to vLLM with exact counts of tokens.
type Completion struct {
	PromptTokens, OutputTokens int
	// Stream asks for each token as it is made.
	Stream bool
	// Prefix, unless it is 0, makes the prompt begin as all others with this number do, and so hit the prefix cache.
	// Otherwise the prompt shares no block with any other.
	Prefix uint32
}

// Call is a request that runs in the background.
type Call struct {
	cancel   context.CancelFunc
	done     chan struct{}
	err      error
	streamed atomic.Int64
}

// Complete sends a request and waits for it. The test fails unless vLLM's reply counts exactly the tokens asked for.
func (v *VLLM) Complete(t testing.TB, completion Completion) {
	t.Helper()
	Must(t, v.Send(t, completion).Wait())
}

// Send starts a request and returns at once. It is cancelled when t ends, or after ten minutes.
func (v *VLLM) Send(t testing.TB, completion Completion) *Call {
	seed := uint64(completion.Prefix)
	if seed == 0 {
		seed = math.MaxUint32 + v.prompts.Add(1)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	call := &Call{cancel: cancel, done: make(chan struct{})}
	t.Cleanup(call.Cancel)
	go func() {
		defer close(call.done)
		call.err = v.complete(ctx, completion, vllmPrompt(seed, completion.PromptTokens), &call.streamed)
	}()
	return call
}

// Wait returns when the request has ended: nil if the reply counts exactly the tokens asked for.
func (c *Call) Wait() error {
	<-c.done
	return c.err
}

// Cancel closes the connection, as a client that gives up does.
func (c *Call) Cancel() {
	c.cancel()
	<-c.done
}

// Streamed is how many tokens of a streaming request have arrived.
func (c *Call) Streamed() int { return int(c.streamed.Load()) }

// AwaitIdle returns when earlier requests have left a server with one engine, and its page says so.
// It sends a request of one token in and one out: vLLM updates its gauges only after a step with output.
func (v *VLLM) AwaitIdle(t testing.TB) {
	t.Helper()
	Eventually(t, time.Minute, func() error {
		v.Complete(t, Completion{PromptTokens: 1, OutputTokens: 1})
		page := v.Metrics(t)
		if requests := page.Select("vllm:num_requests_running").Sum() + page.Select("vllm:num_requests_waiting").Sum(); requests > 0 {
			return fmt.Errorf("vLLM still has %v requests", requests)
		}
		return nil
	})
}

// completionReply is a whole reply, or one event of a stream. Only the last event has the usage.
type completionReply struct {
	Choices []struct{ Text string }
	Usage   struct {
		PromptTokens     int `json:"prompt_tokens"`
		CompletionTokens int `json:"completion_tokens"`
	}
}

func (v *VLLM) complete(ctx context.Context, completion Completion, prompt string, streamed *atomic.Int64) error {
	body := fmt.Sprintf(`"prompt": %q, "max_tokens": %d`, prompt, completion.OutputTokens)
	if completion.Stream {
		body += `, "stream": true, "stream_options": {"include_usage": true}`
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+v.Address+"/v1/completions", strings.NewReader("{"+body+"}"))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if v.options.APIKey != "" {
		request.Header.Set("Authorization", "Bearer "+v.options.APIKey)
	}
	// Not Client, whose timeout is shorter than a hang may be.
	response, err := Client.Transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(response.Body)
		return fmt.Errorf("completion: %s: %s", response.Status, text)
	}

	var reply completionReply
	if completion.Stream {
		reply, err = readStream(response.Body, streamed)
	} else {
		err = json.NewDecoder(response.Body).Decode(&reply)
	}
	if err != nil {
		return err
	}
	if reply.Usage.PromptTokens != completion.PromptTokens || reply.Usage.CompletionTokens != completion.OutputTokens {
		return fmt.Errorf("asked for %+v, and vLLM counted %+v", completion, reply.Usage)
	}
	return nil
}

// readStream counts tokens as they arrive, and returns the last event.
func readStream(body io.Reader, streamed *atomic.Int64) (completionReply, error) {
	var event completionReply
	lines := bufio.NewScanner(body)
	for lines.Scan() {
		data, isEvent := bytes.CutPrefix(lines.Bytes(), []byte("data: "))
		if !isEvent || string(data) == "[DONE]" {
			continue
		}
		event = completionReply{}
		if err := json.Unmarshal(data, &event); err != nil {
			return event, err
		}
		for _, choice := range event.Choices {
			streamed.Add(int64(len(strings.Fields(choice.Text))))
		}
	}
	return event, lines.Err()
}
