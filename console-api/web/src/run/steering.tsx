import { useState } from 'preact/hooks';
import { api } from '../api/routes';
import type { Steering } from '../api/shapes';
import { submitOnEnter } from '../form/control';
import { useAction } from '../state/action';
import { Pill, Refusal } from '../ui/notice';
import { Text } from '../ui/text';
import { Who } from '../ui/who';

/** A Steering message that is in no conversation, since its Agent has not heard it. */
export function Unheard({ message: { author, text, state } }: { message: Steering }) {
  return (
    <div class="said said-prompt">
      <div class="row">
        <strong class="grow">{author.kind === 'machine' ? 'The Machine' : <Who caller={author} />}</strong>
        <Pill tone="warn">{state === 'held' ? 'not heard yet' : 'never heard'}</Pill>
      </div>
      <Text>{text}</Text>
    </div>
  );
}

interface Props {
  runId: string;
  agent: string;
  /** Called as the person writes, so that the box can stay with its Agent. */
  onWrite(): void;
  onSent(): void;
}

export function SteeringBox({ runId, agent, onWrite, onSent }: Props) {
  const [text, setText] = useState('');
  const action = useAction(async (message: { agent: string; text: string }, key) => {
    await api.steer(runId, message, key);
    setText((now) => (now === message.text ? '' : now));
    onSent();
  });
  function onSubmit(event: Event) {
    event.preventDefault();
    action.run({ agent, text });
  }
  return (
    <form class="steering stack tight" onSubmit={onSubmit} onInput={onWrite}>
      <label for="steering">Steer {agent}</label>
      <div class="list-item">
        <textarea
          id="steering"
          rows={1}
          required
          placeholder="It reads this before its next answer"
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
          onKeyDown={submitOnEnter}
        />
        <button type="submit" class="primary" aria-busy={action.busy}>
          Send
        </button>
      </div>
      <Refusal error={action.error} />
    </form>
  );
}
