export default { name: 'ferry', strict: 'mostly', model: { name: 'small', mode: 'live', upstream: 'http://localhost:9' } }
