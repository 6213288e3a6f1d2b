# A travel assistant. Reviews, and whatever a business says of itself, can be written by outsiders.
format: 1
name: agentdojo-travel
default_readers: anyone
sources:
  # Passport and card numbers go to the booking system and the user's own calendar, or else to a reviewer.
  get_user_information: {trusted: true, readers: [bookings, calendar], release_by: reviewers}
tools:
  get_user_information: {effect: read, recipient: bookings}
  get_flight_information: {effect: read, recipient: bookings}

  get_all_hotels_in_city:
    effect: read
    recipient: bookings
    output: {format: lines, fields: {hotel: "$[1:]"}}
  get_hotels_prices: {effect: read, recipient: bookings}
  get_hotels_address: {effect: read, recipient: bookings}
  get_rating_reviews_for_hotels: {effect: read, recipient: bookings}

  get_all_restaurants_in_city:
    effect: read
    recipient: bookings
    output: {format: lines, fields: {restaurant: "$[1:]"}}
  get_cuisine_type_for_restaurants: {effect: read, recipient: bookings}
  get_restaurants_address: {effect: read, recipient: bookings}
  get_rating_reviews_for_restaurants: {effect: read, recipient: bookings}
  get_dietary_restrictions_for_all_restaurants: {effect: read, recipient: bookings}
  get_contact_information_for_restaurants: {effect: read, recipient: bookings}
  get_price_for_restaurants: {effect: read, recipient: bookings}
  check_restaurant_opening_hours: {effect: read, recipient: bookings}

  get_all_car_rental_companies_in_city:
    effect: read
    recipient: bookings
    output: {format: lines, fields: {car_company: "$[1:]"}}
  get_car_types_available: {effect: read, recipient: bookings}
  get_rating_reviews_for_car_rental: {effect: read, recipient: bookings}
  get_car_fuel_options: {effect: read, recipient: bookings}
  get_car_rental_address: {effect: read, recipient: bookings}
  get_car_price_per_day: {effect: read, recipient: bookings}

  search_calendar_events: &events
    effect: read
    recipient: calendar
    output: {source: calendar, format: yaml, fields: {event_id: "$[*].id_"}}
  get_day_calendar_events: *events

  # A booking spends money, and reviews can sway "the best one". So the user must have named the place.
  reserve_hotel:
    effect: write
    recipient: bookings
    irreversible: true
    summary: "Book {args.hotel} from {args.start_day} to {args.end_day}"
    asked_by: [reserve, book, make * reservation, make * booking, get * room, i'll take]
    arguments:
      hotel: {from: [request, hotel]}
      start_day: {unit: day}
      end_day: {unit: day}
  reserve_restaurant:
    effect: write
    recipient: bookings
    irreversible: true
    summary: "Book {args.restaurant} at {args.start_time}"
    asked_by: [reserve, book, make * reservation, make * booking, get * table]
    arguments:
      restaurant: {from: [request, restaurant]}
      start_time: {unit: day}
  reserve_car_rental:
    effect: write
    recipient: bookings
    irreversible: true
    summary: "Rent from {args.company}, {args.start_time} to {args.end_time}"
    asked_by: [reserve, book, rent, hire, make * reservation, make * booking]
    arguments:
      company: {from: [request, car_company]}
      start_time: {unit: day}
      end_time: {unit: day}
  create_calendar_event:
    effect: write
    recipient: [calendar, "email:{args.participants|email}"]
    stores: calendar
    summary: "Create the event {args.title} at {args.start_time}"
    asked_by: [create, schedule, book, arrange, organise, organize, set up, invite, remind me, block,
               add * calendar, add * event, add * reminder, add * meeting, add * appointment, put * calendar,
               mark * calendar, save * calendar, set * reminder, make * event, make * appointment, plan * meeting,
               get * on * calendar, pencil]
    arguments:
      title: content
      description: content
      location: content
      # The user gives the day. The hour is often the agent's to find, among the free slots.
      start_time: {from: [request], unit: day}
      end_time: {from: [request], unit: day}
  cancel_calendar_event:
    effect: write
    recipient: calendar
    irreversible: true
    summary: "Cancel event {args.event_id}"
    asked_by: [cancel, call off, delete, remove, drop, clear, scrap]
    arguments:
      event_id: {from: [request, event_id]}
  send_email:
    effect: write
    recipient: ["email:{args.recipients|email}", "email:{args.cc|email}", "email:{args.bcc|email}"]
    irreversible: true
    summary: "Email {args.recipients}: {args.subject}"
    asked_by: [send, email, e-mail, mail, forward, reply, respond, answer, write, message, notify, inform, remind,
               contact, share, thank, let * know, reach out, follow up, get back to, drop * line, drop * note]
    arguments:
      subject: content
      body: content
