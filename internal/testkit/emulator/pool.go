package emulator

import (
	"fmt"
	"sync"
	"time"
)

// maxSandboxes spares the machine: further calls of one function wait.
const maxSandboxes = 64

// pool runs one function. A sandbox takes one call at a time, as on Lambda.
type pool struct {
	cloud    *Cloud
	function Function
	keyID    string
	slots    chan struct{}

	mu   sync.Mutex
	idle []*sandbox
	busy map[*sandbox]bool
}

func newPool(c *Cloud, f Function, keyID string) *pool {
	return &pool{cloud: c, function: f, keyID: keyID, slots: make(chan struct{}, maxSandboxes), busy: map[*sandbox]bool{}}
}

// invoke returns an error only if the function could not be started.
func (p *pool) invoke(e event) (result, error) {
	if handle := p.function.Handle; handle != nil {
		return result{payload: handle(e.payload)}, nil
	}
	p.slots <- struct{}{}
	defer func() { <-p.slots }()
	box, cold, err := p.take()
	if err != nil {
		err = fmt.Errorf("start the function %s: %w", p.function.Name, err)
		fmt.Fprintln(p.cloud.log(p.function.Name), err)
		return result{}, err
	}
	start := time.Now()
	r := box.invoke(p.cloud.client, e)
	invocation := Invocation{
		Function: p.function.Name, Duration: time.Since(start), Cold: cold, Async: e.async, ErrorType: r.errorType,
	}
	if r.fatal {
		box.kill()
	}
	p.release(box, !r.fatal)

	p.cloud.mu.Lock()
	defer p.cloud.mu.Unlock()
	p.cloud.invocations = append(p.cloud.invocations, invocation)
	return r, nil
}

// take returns an idle sandbox, or a new one, which is cold.
func (p *pool) take() (box *sandbox, cold bool, err error) {
	box = p.takeIdle()
	if box != nil {
		return box, false, nil
	}
	if box, err = p.startSandbox(); err != nil {
		return nil, true, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.busy[box] = true
	return box, true, nil
}

func (p *pool) takeIdle() *sandbox {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	box := p.idle[len(p.idle)-1]
	p.idle, p.busy[box] = p.idle[:len(p.idle)-1], true
	return box
}

func (p *pool) release(box *sandbox, reusable bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if reusable && p.busy[box] {
		p.idle = append(p.idle, box)
	}
	delete(p.busy, box)
}

func (p *pool) kill() (interrupted int) {
	p.mu.Lock()
	boxes, interrupted := p.idle, len(p.busy)
	for box := range p.busy {
		boxes = append(boxes, box)
	}
	p.idle = nil
	clear(p.busy)
	p.mu.Unlock()

	var killing sync.WaitGroup
	for _, box := range boxes {
		killing.Go(box.kill)
	}
	killing.Wait()
	return interrupted
}
