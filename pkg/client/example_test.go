package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/pkg/client"
)

func Example() {
	url, stop := serve("") // stands for a running `bursar serve`
	defer stop()

	c, err := client.New(url, client.WithUser("ann"))
	check(err)
	reply, err := c.Chat(context.Background(), client.ChatRequest{Message: "What is 12 * 7?", SessionID: "sums"})
	check(err)
	fmt.Println(reply.Answer)
	fmt.Println(reply.Mode, reply.Usage.Calls)
	// Output:
	// [demo: not a real model] The calculator tool says: 84
	// tool 2
}

func ExampleClient_Stream() {
	c, stop := demoClient("")
	defer stop()

	for event, err := range c.Stream(context.Background(), client.ChatRequest{Message: "What is 12 * 7?"}) {
		check(err)
		switch e := event.(type) {
		case client.ToolResult:
			fmt.Printf("%s gave %s\n", e.Tool, e.Result)
		case client.Delta:
			fmt.Print(e.Text)
		case client.Done:
			fmt.Printf("\n%d model calls\n", e.Usage.Calls)
		}
	}
	// Output:
	// calculator gave 84
	// [demo: not a real model] The calculator tool says: 84
	// 2 model calls
}

// A hard limit is an answer, not an error.
func ExampleClient_Chat_overBudget() {
	c, stop := demoClient("budget: {enforcementMode: hard_cap, maxCallsPerDay: 1}")
	defer stop()

	for range 2 {
		reply, err := c.Chat(context.Background(), client.ChatRequest{Message: "Hello"})
		check(err)
		fmt.Println(reply.Mode)
		for _, v := range reply.Violations {
			fmt.Printf("the %s's %s is %s\n", v.Scope, v.Type, v.Limit)
		}
	}
	// Output:
	// direct
	// degraded
	// the tenant's CallsPerDay is 1
}

func ExampleClient_Guardrail() {
	c, stop := demoClient("budget: {perUser: {maxCallsPerDay: 10}}")
	defer stop()
	ctx := context.Background()

	_, err := c.With(client.WithUser("ann")).Chat(ctx, client.ChatRequest{Message: "Hello"})
	check(err)
	status, err := c.Guardrail(ctx, client.GuardrailRequest{Type: "CallsPerDay", Scope: "user", UserID: "ann"})
	check(err)
	fmt.Println(*status.Remaining, "of", *status.Limit, status.Unit, "left")
	// Output: 9 of 10 calls left
}

func ExampleClient_SetMemoryEntry() {
	c, stop := demoClient("")
	defer stop()
	ctx := context.Background()

	_, err := c.SetMemoryEntry(ctx, "trip", "city", api.Entry{Value: json.RawMessage(`"Oslo"`)})
	check(err)
	reply, err := c.Chat(ctx, client.ChatRequest{Message: "What is my city?", SessionID: "trip"})
	check(err)
	fmt.Println(reply.ToolTrace[0].Result)
	// Output: "Oslo"
}

func ExampleError() {
	c, stop := demoClient("")
	defer stop()

	_, err := c.Session(context.Background(), "no such session")
	fmt.Println(errors.Is(err, client.ErrNotFound))
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		fmt.Println(refusal.Status, refusal.Code)
	}
	// Output:
	// true
	// 404 not_found
}
