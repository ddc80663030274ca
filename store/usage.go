package store

import (
	"math"
	"strconv"

	"github.com/chatkeep/chatkeep/internal/rawjson"
)

// usage is what a model charged.
type usage struct {
	input, output int64
	cost          float64
}

// maxAmount bounds a figure and its sums, below the 2^53 that every engine holds exactly.
const maxAmount = 1e15

// usageOf reads a message's "usage", as OpenAI, Anthropic, the AI SDK and OpenRouter spell it.
func usageOf(object string) (u usage) {
	for key, value := range rawjson.Members(object) {
		n, err := strconv.ParseFloat(value, 64)
		if err != nil || n < 0 || n > maxAmount {
			continue
		}
		switch key {
		case "input_tokens", "prompt_tokens", "inputTokens", "promptTokens":
			u.input = int64(n)
		case "output_tokens", "completion_tokens", "outputTokens", "completionTokens":
			u.output = int64(n)
		case "cost_usd", "cost":
			u.cost = n
		}
	}
	return u
}

// plus adds in whole billionths of a dollar, so that the order of a sum does not matter.
func (u usage) plus(v usage) usage {
	return usage{
		min(u.input+v.input, maxAmount),
		min(u.output+v.output, maxAmount),
		min((math.Round(u.cost*1e9)+math.Round(v.cost*1e9))/1e9, maxAmount),
	}
}

func (u usage) minus(v usage) usage { return u.plus(usage{-v.input, -v.output, -v.cost}) }

func (s *Session) usage() usage { return usage{s.InputTokens, s.OutputTokens, s.CostUSD} }

func (s *Session) setUsage(u usage) {
	s.InputTokens, s.OutputTokens, s.CostUSD = u.input, u.output, u.cost
}
