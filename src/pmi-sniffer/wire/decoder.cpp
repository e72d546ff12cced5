#include "pmi-sniffer/wire/decoder.h"

#include "base/text.h"

namespace wireup::wire {

void Decoder::feed(Direction direction, std::string_view bytes, Moment moment) {
  now_ = moment;
  if (direction == Direction::to_server) last_request_bytes_ = moment;
  std::string& buffer = pending_.at(raw(direction));
  buffer += bytes;
  std::string_view rest = buffer;
  while (!rest.empty()) {
    const std::size_t done = events_.size() < kMaxEvents ? consume(direction, rest) : discard(rest.size());
    if (done == 0) break;
    rest.remove_prefix(done);
  }
  buffer.erase(0, buffer.size() - rest.size());
  if (buffer.empty()) buffer.shrink_to_fit();  // Otherwise one large message would keep its memory for every rank.
}

void Decoder::skip(Direction direction, std::size_t count, Moment moment) {
  if (count == 0) return;
  now_ = moment;
  lose(direction, std::exchange(pending_.at(raw(direction)), {}), count);
}

std::size_t Decoder::discard(std::size_t count) {
  unframed_bytes_ += count;
  return count;
}

Event Decoder::new_request(Protocol protocol, Operation operation, std::string_view command, std::size_t bytes) const {
  return {.time = last_request_bytes_.time,
          .protocol = protocol,
          .operation = operation,
          .command = std::string{command},
          .answered = false,
          .origin = origin_,
          .request_bytes = bytes,
          .line = last_request_bytes_.line};
}

Event Decoder::unseen_request(Protocol protocol, Operation operation, std::string_view command) const {
  return {.time = now_.time,
          .protocol = protocol,
          .operation = operation,
          .command = std::string{command},
          .origin = origin_,
          .detail = std::string{kOnlyReplySeen},
          .line = now_.line};
}

Decoder::EventIndex Decoder::add(Event event) {
  for (std::string* text : {&event.command, &event.key, &event.target_world, &event.detail}) {
    if (text->size() > kMaxText) *text = shortened(*text, kMaxText);
  }
  events_.push_back(std::move(event));
  return events_.size() - 1;
}

Event& Decoder::answer(EventIndex index, std::size_t bytes) {
  Event& request = event(index);
  request.answered = true;
  request.reply_time = now_.time;
  request.reply_bytes = bytes;
  return request;
}

void Decoder::number(Event& barrier) {
  if (saw_start_) barrier.sequence = barriers_entered_[{barrier.operation, barrier.participants}]++;
}

}  // namespace wireup::wire
