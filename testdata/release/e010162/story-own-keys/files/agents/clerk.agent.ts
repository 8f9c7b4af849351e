export const clerk = { id: 'clerk', name: 'Ticket clerk', description: 'Books crossings.', icon: 'headset' }
