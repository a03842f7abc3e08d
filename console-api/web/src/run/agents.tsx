import { useEffect, useState } from 'preact/hooks';
import { api } from '../api/routes';
import type { RunStatus, Spend } from '../api/shapes';
import { useAccess } from '../auth/access';
import { useResource } from '../state/resource';
import { Loaded, Notice } from '../ui/notice';
import { Elapsed } from '../ui/time';
import { Transcript } from './conversation';
import { SteeringBox, Unheard } from './steering';

/** Reads a run's conversations and, for one who may steer, its Agents. Both follow the run. */
export function useAgents(run: RunStatus) {
  const access = useAccess();
  const agents = useResource(access.can('read', run.workflow) && run.runId, async () => {
    const [conversations, slots] = await Promise.all([
      api.conversations(run.runId),
      access.can('steer', run.workflow) ? api.agents(run.runId) : [],
    ]);
    const names = [...new Set([...conversations, ...slots].map(({ agent }) => agent))];
    return { names, conversations, steerable: slots.filter((slot) => slot.steerable).map(({ agent }) => agent) };
  });
  useEffect(() => agents.reload(), [run]);
  return agents;
}

interface Props {
  run: RunStatus;
  agents: ReturnType<typeof useAgents>;
  onChange(): void;
}

/** One Agent at a time: its tokens, its conversations and the steering box. */
export function Agents({ run, agents, onChange }: Props) {
  const [chosenAgent, setAgent] = useState<string>();
  const [chosenId, setId] = useState<string>();
  return (
    <Loaded from={agents}>
      {({ names, conversations, steerable }) => {
        const agent = chosenAgent ?? conversations.at(-1)?.agent ?? names[0] ?? '';
        const own = conversations.filter((each) => each.agent === agent);
        const conversation = own.find(({ instanceId }) => instanceId === chosenId) ?? own.at(-1);
        const live = !run.endedAt;
        return (
          <div class="stack padded">
            {(names.length > 1 || own.length > 1) && (
              <div class="row">
                {names.map((name) => (
                  <button
                    key={name}
                    type="button"
                    class="small"
                    aria-pressed={name === agent}
                    onClick={() => setAgent(name)}
                  >
                    {name}
                  </button>
                ))}
                {own.length > 1 && (
                  <select
                    class="push"
                    aria-label="Conversation"
                    value={conversation?.instanceId}
                    onChange={(event) => setId(event.currentTarget.value)}
                  >
                    {own.map(({ instanceId }, i) => (
                      <option key={instanceId} value={instanceId}>
                        Conversation {i + 1} of {own.length}
                      </option>
                    ))}
                  </select>
                )}
              </div>
            )}
            {run.spend && <Tokens spend={run.spend} />}
            {conversation ? (
              <Transcript key={conversation.instanceId} runId={run.runId} conversation={conversation} live={live} />
            ) : (
              <p class="hint">{agent} has had no Turn.</p>
            )}
            {run.held?.map(
              (held) =>
                held.agent === agent && (
                  <Notice key={held.pick} tone="neutral" icon="clock" title={`Waiting for the answer to ${held.pick}`}>
                    <Elapsed since={held.since} /> so far
                  </Notice>
                ),
            )}
            {run.steering?.map(
              (message) =>
                message.agent === agent && message.state !== 'heard' && <Unheard key={message.id} message={message} />,
            )}
            {live && steerable.includes(agent) && (
              <SteeringBox runId={run.runId} agent={agent} onWrite={() => setAgent(agent)} onSent={onChange} />
            )}
          </div>
        );
      }}
    </Loaded>
  );
}

function Tokens({ spend }: { spend: Spend }) {
  const n = (tokens: number) => tokens.toLocaleString();
  return (
    <details class="tokens">
      <summary>
        <strong>{n(spend.input + spend.output)} tokens</strong>
        <span class="muted">
          {n(spend.input)} in ({n(spend.cached)} cached), {n(spend.output)} out
        </span>
      </summary>
      <table>
        <thead>
          <tr>
            <th>Turn of</th>
            <th>In</th>
            <th>Cached</th>
            <th>Out</th>
          </tr>
        </thead>
        <tbody>
          {spend.turns.map((turn) => (
            <tr key={turn.turn}>
              <td>
                {turn.agent} <span class="muted">{turn.model}</span>
              </td>
              <td>{n(turn.input)}</td>
              <td>{n(turn.cached)}</td>
              <td>{n(turn.output)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </details>
  );
}
